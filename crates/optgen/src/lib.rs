//! Compiles the optimizer's rule language to Rust, at build time.
//!
//! Start at [`compile`]. `docs/rules.md` describes the language.
//!
//! # Invariants
//!
//! - This crate knows nothing of the engine. The rule files declare the operators, and the caller
//!   lists the helper functions.
//! - Every mistake that can be seen without types is reported at its line. Each generated rule
//!   names its file and line, for the mistakes that only the Rust compiler finds.

mod generate;
mod parser;
mod syntax;
mod tokens;

use std::fmt;

/// One `.opt` file.
pub struct Source {
    /// What messages call the file.
    pub path: String,
    /// The name under which all of the file's rules are switched off together.
    pub set: String,
    pub text: String,
}

/// A mistake in a rule file.
#[derive(Debug, PartialEq, Eq)]
pub struct Error {
    pub path: String,
    pub line: usize,
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.path, self.line, self.message)
    }
}

impl std::error::Error for Error {}

/// A mistake in the file at hand.
struct Mistake {
    line: usize,
    message: String,
}

impl Mistake {
    fn new(line: usize, message: impl Into<String>) -> Mistake {
        Mistake { line, message: message.into() }
    }

    fn within(self, source: &Source) -> Error {
        Error { path: source.path.clone(), line: self.line, message: self.message }
    }
}

/// Rust code that tries the rules of `sources` in order. They may call the functions in `helpers`.
pub fn compile(sources: &[Source], helpers: &[String]) -> Result<String, Error> {
    let parse = |source| Ok((source, parser::parse(source).map_err(|error| error.within(source))?));
    let files = sources.iter().map(parse).collect::<Result<Vec<_>, Error>>()?;
    generate::generate(&files, helpers)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = "define Rel Filter { input predicates }\n# Why.\n[Name, Normalize]\n";

    fn check(rule: &str) -> Result<String, String> {
        let text = format!("{HEADER}{rule}");
        let source = Source { path: "a.opt".into(), set: "a".into(), text };
        compile(&[source], &["is_true".into()]).map_err(|error| error.to_string())
    }

    #[test]
    fn a_rule_becomes_a_function() {
        let code = check("(Filter $input [ $only & (IsTrue $only) ]) => $input").unwrap();
        assert!(code.contains("fn rule_name(&mut self, node: &Rel) -> Option<RelId>"));
        assert!(code.contains("if self.is_true(v_only.view())"));
    }

    #[test]
    fn mistakes_are_reported_at_their_line() {
        for (rule, message) in [
            ("(Filter * *)\n=>\n$input", "a.opt:6: $input is not bound by the pattern"),
            ("(Filter $a\n$a) => $a", "a.opt:5: $a is bound twice"),
            ("(Fliter $a *) => $a", "a.opt:4: no operator is called Fliter"),
            ("(Filter $a) => $a", "a.opt:4: Filter has 2 operands, not 1"),
            ("(Filter $a *)\n& (IsFalse $a) => $a", "a.opt:5: no helper is called is_false"),
            ("(Filter $a *)\n$a", "a.opt:5: expected `=>`, found `$a`"),
            ("(Filter $a *) => %", "a.opt:4: unexpected `%`"),
            (
                "(Filter $a *) => $a\n[Other, Normalize]\n(Filter $a *) => $a",
                "a.opt:5: Other needs a comment that says what it does",
            ),
        ] {
            assert_eq!(check(rule).unwrap_err(), message);
        }
    }
}
