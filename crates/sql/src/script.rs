//! Finds the statements of a script without parsing them.

use logos::Logos;
use thalweg_plan::Span;

use crate::lexer::Kind;

/// The place of each statement, without its semicolon and the comments around it. Text that is no
/// SQL still counts as a statement, so that its error leaves the others to run.
pub fn split(script: &str) -> impl Iterator<Item = Span> + '_ {
    let mut tokens = Kind::lexer(script).spanned();
    let is_semicolon = |token: &(Result<Kind, _>, _)| token.0 == Ok(Kind::Semicolon);
    std::iter::from_fn(move || {
        let (_, first) = tokens.find(|token| !is_semicolon(token))?;
        let last = tokens.by_ref().take_while(|token| !is_semicolon(token)).last();
        Some(Span { start: first.start, end: last.map_or(first.end, |(_, last)| last.end) })
    })
}

/// Whether the text holds no statement that still waits for its semicolon.
pub fn is_complete(text: &str) -> bool {
    Kind::lexer(text).last().is_none_or(|last| last == Ok(Kind::Semicolon))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn semicolons_in_strings_and_comments_do_not_split() {
        let script = "SELECT ';' /* ; /* ; */ */;; -- ;\nFROM \"a;\"; \\ ; SELECT $x$;$x$, 'open;";
        let statements: Vec<_> = split(script).map(|at| &script[at.start..at.end]).collect();
        assert_eq!(statements, ["SELECT ';'", "FROM \"a;\"", "\\", "SELECT $x$;$x$, 'open;"]);
    }

    #[test]
    fn a_statement_is_complete_at_its_semicolon() {
        assert!(is_complete("SELECT 1; -- done"));
        assert!(is_complete("-- nothing"));
        assert!(!is_complete("SELECT 1; SELECT 2"));
        assert!(!is_complete("SELECT ';"));
    }
}
