//! What the shell remembers between inputs of Flux.
//!
//! Each input runs as a script of its own. Before it go the imports and options so far, and those
//! earlier assignments that it needs.

use std::collections::HashSet;

use thalweg_flux_syntax::ast::{ExprKind, Name, Span, Statement, StatementKind};
use thalweg_flux_syntax::parse;
use thalweg_flux_syntax::visit::Node;

#[derive(Default)]
pub struct Session {
    imports: Vec<String>,
    definitions: Vec<Definition>,
    /// The last expression, which an input that starts with `|>` continues.
    last: String,
}

struct Definition {
    text: String,
    /// `None` for an option, which always counts.
    name: Option<Name>,
    needs: HashSet<Name>,
}

fn names_in(statement: &Statement) -> HashSet<Name> {
    let mut names = HashSet::new();
    Node::Statement(statement).walk(&mut |node| {
        if let Node::Expr(expr) = node {
            match &expr.kind {
                ExprKind::Name(name) => names.extend([name.clone()]),
                ExprKind::Record { base: Some(base), .. } => names.extend([base.name.clone()]),
                _ => {}
            }
        }
        true
    });
    names
}

impl Session {
    /// The input, with the expression that it continues.
    pub fn continued(&self, input: &str) -> String {
        match input.trim_start().starts_with("|>") {
            true => format!("{}\n{input}", self.last),
            false => input.to_owned(),
        }
    }

    /// The script for an input, and where in it the input starts.
    pub fn script(&self, input: &str) -> (String, usize) {
        let Ok(file) = parse(input) else { return (input.to_owned(), 0) };
        let mut needs: HashSet<Name> = file.body.iter().flat_map(names_in).collect();
        let mut lines = Vec::new();
        for Definition { text, name, needs: own } in self.definitions.iter().rev() {
            if name.as_ref().is_none_or(|name| needs.remove(name)) {
                needs.extend(own.iter().cloned());
                lines.push(text.as_str());
            }
        }
        // Imports must come first, so the input's own move there and leave blanks behind.
        let header =
            file.package.iter().map(|it| it.span).chain(file.imports.iter().map(|it| it.span));
        let header_end = header.map(|span| span.end).max().unwrap_or(0);
        let imports = file.imports.iter().map(|import| slice(input, import.span));
        let imports = self.imports.iter().map(String::as_str).chain(imports);
        let mut script: String =
            imports.chain(lines.into_iter().rev()).flat_map(|line| [line, "\n"]).collect();
        // Flux has no separator, so an input that starts with a bracket would continue the line before.
        script.push_str("testcase _ {}\n");
        let start = script.len();
        script.extend([&" ".repeat(header_end), &input[header_end..]]);
        (script, start)
    }

    /// Keeps what an input defined, if it has run well. It can be continued in any case.
    pub fn remember(&mut self, input: &str, has_run: bool) {
        let Ok(file) = parse(input) else { return };
        if let Some(Statement { kind: StatementKind::Expr(_), span, .. }) = file.body.last() {
            self.last = slice(input, *span).to_owned();
        }
        if !has_run {
            return;
        }
        self.imports.extend(file.imports.iter().map(|import| slice(input, import.span).to_owned()));
        for statement in &file.body {
            let name = match &statement.kind {
                StatementKind::Assign { name, .. } => Some(name.name.clone()),
                StatementKind::Option { .. } => None,
                _ => continue,
            };
            let text = slice(input, statement.span).to_owned();
            self.definitions.push(Definition { text, name, needs: names_in(statement) });
        }
    }
}

fn slice(text: &str, span: Span) -> &str {
    &text[span.start..span.end]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_gets_the_definitions_that_it_needs_and_can_be_continued() {
        let mut session = Session::default();
        for input in ["import \"math\" a = 1", "unused = 2 option o = 3", "a = a + 1", "f(a)"] {
            session.remember(input, true);
        }
        session.remember("a = failed", false);
        let input = session.continued("|> g()");
        let (script, start) = session.script(&input);
        let before = "import \"math\"\na = 1\noption o = 3\na = a + 1\ntestcase _ {}\n";
        assert_eq!(script.split_at(start), (before, "f(a)\n|> g()"));
    }
}
