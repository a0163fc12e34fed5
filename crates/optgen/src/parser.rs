//! A recursive-descent parser for rule files.

use crate::syntax::*;
use crate::tokens::{Token, tokenize};
use crate::{Mistake, Source};

type Parsed<T> = Result<T, Mistake>;

pub fn parse(source: &Source) -> Parsed<File> {
    let mut parser = Parser { tokens: tokenize(&source.text)?, position: 0 };
    let mut file = File::default();
    while !parser.peek().text.is_empty() {
        if parser.accept("define") {
            file.operators.push(parser.operator()?);
        } else {
            file.rules.push(parser.rule()?);
        }
    }
    Ok(file)
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    position: usize,
}

impl Parser<'_> {
    fn operator(&mut self) -> Parsed<Operator> {
        let (family, name) = (self.word()?.text, self.word()?);
        let fields = if self.accept("{") {
            self.until("}", |parser| Ok(parser.word()?.text))?
        } else if self.accept("(") {
            (0..self.until(")", Self::word)?.len()).map(|position| position.to_string()).collect()
        } else {
            Vec::new()
        };
        Ok(Operator { family, name, fields })
    }

    fn rule(&mut self) -> Parsed<Rule> {
        let comment = self.peek().comment.clone();
        self.expect("[")?;
        let name = self.word()?;
        if comment.is_empty() {
            let message = format!("{} needs a comment that says what it does", name.text);
            return Err(Mistake::new(name.line, message));
        }
        self.expect(",")?;
        let explores = self.accept("Explore");
        if !explores && !self.accept("Normalize") {
            return Err(self.unexpected("`Normalize` or `Explore`"));
        }
        self.expect("]")?;
        let pattern = self.pattern()?;
        self.expect("=>")?;
        let summary = comment.split_inclusive(". ").next().unwrap_or_default().trim().to_owned();
        Ok(Rule { name, summary, explores, pattern, replacement: self.expression()? })
    }

    fn pattern(&mut self) -> Parsed<Pattern> {
        let binding = self.variable();
        let has_shape = binding.is_none() || self.accept(":");
        let shape = if has_shape { self.shape()? } else { Shape::Anything };
        let mut conditions = Vec::new();
        while self.accept("&") {
            conditions.push(self.condition()?);
        }
        Ok(Pattern { binding, shape, conditions })
    }

    fn shape(&mut self) -> Parsed<Shape> {
        if self.accept("*") {
            return Ok(Shape::Anything);
        }
        if self.accept("[") {
            if !self.accept("...") {
                return Ok(Shape::List(self.until("]", Self::pattern)?));
            }
            let item = self.pattern()?;
            self.expect("...")?;
            self.expect("]")?;
            return Ok(Shape::AnyItem(Box::new(item)));
        }
        let has_operands = self.accept("(");
        let mut names = vec![self.word()?];
        while self.accept("|") {
            names.push(self.word()?);
        }
        let operands = if has_operands { self.until(")", Self::pattern)? } else { Vec::new() };
        Ok(Shape::Operator { names, operands })
    }

    fn condition(&mut self) -> Parsed<Condition> {
        if let Some(binding) = self.variable() {
            self.expect(":")?;
            return Ok(Condition::Extract { binding, call: self.expression()? });
        }
        Ok(Condition::Test { negated: self.accept("^"), call: self.expression()? })
    }

    fn expression(&mut self) -> Parsed<Expression> {
        Ok(if let Some(variable) = self.variable() {
            Expression::Variable(variable)
        } else if self.accept("[") {
            Expression::List(self.until("]", Self::expression)?)
        } else if self.accept("(") {
            let (name, optional) = (self.word()?, self.accept("?"));
            Expression::Call { name, optional, arguments: self.until(")", Self::expression)? }
        } else {
            Expression::Constant(self.word()?)
        })
    }

    fn until<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(end) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn variable(&mut self) -> Option<Name> {
        let Token { text, line, .. } = *self.peek();
        let name = Name { text: text.strip_prefix('$')?.to_owned(), line };
        self.position += 1;
        Some(name)
    }

    fn word(&mut self) -> Parsed<Name> {
        let Token { text, line, .. } = *self.peek();
        if !text.starts_with(char::is_alphanumeric) {
            return Err(self.unexpected("a name"));
        }
        let name = Name { text: text.to_owned(), line };
        self.position += 1;
        Ok(name)
    }

    fn peek(&self) -> &Token<'_> {
        &self.tokens[self.position]
    }

    fn accept(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        self.position += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.accept(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    fn unexpected(&self, wanted: &str) -> Mistake {
        let found = match self.peek().text {
            "" => "the end of the file".to_owned(),
            text => format!("`{text}`"),
        };
        Mistake::new(self.peek().line, format!("expected {wanted}, found {found}"))
    }
}
