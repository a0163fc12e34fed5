//! Lays a script out afresh. Literals, parentheses and comments stay as they were written.

mod expressions;
mod layout;

use foldhash::HashSet;
use layout::Doc::{self, *};
use layout::{group, render};
use thalweg_plan::Result;

use crate::ast::*;

#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// Lines are broken to fit this many characters, where they can be.
    pub width: usize,
    /// The width of one level of indentation.
    pub indent: usize,
    pub uses_tabs: bool,
}

impl Default for Style {
    fn default() -> Style {
        Style { width: 100, indent: 4, uses_tabs: false }
    }
}

/// Fails if the script has a syntax error.
pub fn format(text: &str, style: &Style) -> Result<String> {
    // A comment amid punctuation moves to the next node, and so can change what fits there.
    const MOST_PASSES: usize = 4;
    let mut text = text.to_owned();
    for _ in 0..MOST_PASSES {
        let next = lay_out(&text, style)?;
        if next == text {
            break;
        }
        text = next;
    }
    Ok(text)
}

fn lay_out(text: &str, style: &Style) -> Result<String> {
    let file = crate::parse(text)?;
    let parenthesized = file.parenthesized.iter().copied().collect();
    let doc = Formatter { text, comments: &file.comments, parenthesized }.file(&file);
    let mut text = render(&doc, style);
    text.truncate(text.len() - usize::from(text.ends_with("\n\n")));
    Ok(text)
}

struct Formatter<'a> {
    text: &'a str,
    /// Those that are not yet placed. Each goes before the first node that follows it.
    comments: &'a [Span],
    parenthesized: HashSet<Span>,
}

impl<'a> Formatter<'a> {
    /// The text as it stands, with any comments in it.
    fn verbatim(&mut self, span: Span) -> Doc<'a> {
        let before = self.comments_before(span.start);
        let inside = self.comments.partition_point(|comment| comment.start < span.end);
        self.comments = &self.comments[inside..];
        List(vec![before, Text(&self.text[span.start..span.end])])
    }

    /// The white space before `offset`.
    fn space_before(&self, offset: usize) -> &'a str {
        &self.text[self.text[..offset].trim_end_matches([' ', '\t', '\r', '\n']).len()..offset]
    }

    fn is_after_blank_line(&self, offset: usize) -> bool {
        self.space_before(offset).matches('\n').count() > 1
    }

    /// Places the comments before `offset`. One that follows code on its line does so again.
    fn comments_before(&mut self, offset: usize) -> Doc<'a> {
        let mut docs = Vec::new();
        while let [comment, rest @ ..] = self.comments
            && comment.start < offset
        {
            self.comments = rest;
            if self.is_after_blank_line(comment.start) {
                docs.push(Blank);
            }
            if self.space_before(comment.start).contains('\n') {
                docs.push(Break);
            }
            docs.extend([Comment(self.text[comment.start..comment.end].trim_end()), Break]);
        }
        List(docs)
    }

    fn file(&mut self, file: &'a File) -> Doc<'a> {
        let mut docs = Vec::new();
        if let Some(package) = &file.package {
            docs.extend([self.opening(package.span, &package.attributes), Text("package ")]);
            docs.push(self.verbatim(package.name.span));
            docs.extend([self.remark(package.span.end), Blank]);
        }
        for import in &file.imports {
            docs.extend([self.opening(import.span, &import.attributes), Text("import ")]);
            if let Some(alias) = &import.alias {
                docs.extend([self.verbatim(alias.span), Text(" ")]);
            }
            docs.extend([self.verbatim(import.path.span), self.remark(import.span.end)]);
        }
        if !file.imports.is_empty() {
            docs.push(Blank);
        }
        docs.extend(file.body.iter().map(|statement| self.statement(statement)));
        docs.push(self.comments_before(usize::MAX));
        List(docs)
    }

    /// The comment on the line on which something ends, if nothing else comes between.
    fn remark(&mut self, end: usize) -> Doc<'a> {
        let inner = self.comments_before(end);
        match self.comments {
            [next, ..] if self.text[end..next.start].bytes().all(|it| b" \t".contains(&it)) => {
                List(vec![inner, self.comments_before(next.end)])
            }
            _ => inner,
        }
    }

    /// Starts a statement's line, after its comments and attributes.
    fn opening(&mut self, span: Span, attributes: &'a [Attribute]) -> Doc<'a> {
        let comments = self.comments_before(span.start);
        let mut docs =
            vec![comments, if self.is_after_blank_line(span.start) { Blank } else { Break }];
        for attribute in attributes {
            docs.extend([self.verbatim(attribute.span), self.remark(attribute.span.end), Break]);
        }
        List(docs)
    }

    fn statement(&mut self, statement: &'a Statement) -> Doc<'a> {
        let mut docs = vec![self.opening(statement.span, &statement.attributes)];
        match &statement.kind {
            StatementKind::Expr(value) => docs.push(self.expr(value)),
            StatementKind::Return(value) => docs.extend([Text("return"), self.value(value)]),
            StatementKind::Assign { name, value } => {
                docs.extend([self.verbatim(name.span), Text(" ="), self.value(value)]);
            }
            StatementKind::Option { package, name, value } => {
                docs.push(Text("option "));
                if let Some(package) = package {
                    docs.extend([self.verbatim(package.span), Text(".")]);
                }
                docs.extend([self.verbatim(name.span), Text(" ="), self.value(value)]);
            }
            StatementKind::Builtin { name, .. } => {
                let declaration = Span { start: name.span.start, end: statement.span.end };
                docs.extend([Text("builtin "), self.verbatim(declaration)]);
            }
            StatementKind::TestCase { name, extends, body } => {
                docs.extend([Text("testcase "), self.verbatim(name.span)]);
                if let Some(base) = extends {
                    docs.extend([Text(" extends "), self.verbatim(base.span)]);
                }
                docs.extend([Text(" "), self.block(body)]);
            }
        }
        docs.push(self.remark(statement.span.end));
        List(docs)
    }

    fn block(&mut self, block: &'a Block) -> Doc<'a> {
        let before = self.comments_before(block.span.start);
        let mut lines: Vec<_> = block.statements.iter().map(|it| self.statement(it)).collect();
        lines.push(self.comments_before(block.span.end));
        group(vec![before, Text("{"), Indent(lines), Break, Text("}")])
    }
}
