//! Type expressions, as `builtin` statements hold them.

use super::Parser;
use crate::ast::*;
use crate::lexer::Kind;

impl Parser<'_> {
    pub(crate) fn type_scheme(&mut self) -> TypeScheme {
        let ty = self.type_expr();
        let mut constraints = Vec::new();
        let mut has_more = self.eat("where");
        while has_more {
            let variable = self.ident();
            self.expect(":");
            let mut kinds = vec![self.ident()];
            while self.eat("+") {
                kinds.push(self.ident());
            }
            constraints.push((variable, kinds));
            has_more = self.eat(",");
        }
        TypeScheme { ty, constraints }
    }

    fn type_expr(&mut self) -> TypeExpr {
        self.nested(|parser| match parser.token.text {
            "\"" => TypeExpr::Label(parser.plain_string()),
            "[" => {
                parser.advance();
                let element = Box::new(parser.type_expr());
                let value = parser.eat(":").then(|| Box::new(parser.type_expr()));
                parser.expect("]");
                match value {
                    Some(value) => TypeExpr::Dict(element, value),
                    None => TypeExpr::Array(element),
                }
            }
            "stream" | "vector" => {
                let is_stream = parser.advance().text == "stream";
                parser.expect("[");
                let element = Box::new(parser.type_expr());
                parser.expect("]");
                if is_stream { TypeExpr::Stream(element) } else { TypeExpr::Vector(element) }
            }
            "{" => {
                parser.advance();
                let base = parser.record_base();
                let fields = parser.list("}", |parser| {
                    let label = parser.label();
                    parser.expect(":");
                    (label, parser.type_expr())
                });
                TypeExpr::Record { base, fields }
            }
            "(" => {
                parser.advance();
                let parameters = parser.list(")", Self::parameter_type);
                parser.expect("=>");
                TypeExpr::Function { parameters, result: Box::new(parser.type_expr()) }
            }
            _ => TypeExpr::Named(parser.ident()),
        })
    }

    fn parameter_type(&mut self) -> ParameterType {
        let mode = match () {
            () if self.eat("?") => ParameterMode::Optional,
            () if self.eat("<-") => ParameterMode::Pipe,
            () => ParameterMode::Required,
        };
        let name = match mode == ParameterMode::Pipe && self.token.kind != Kind::Name {
            true => Ident { name: Name::default(), span: self.gap() },
            false => self.ident(),
        };
        self.expect(":");
        let ty = self.type_expr();
        ParameterType { name, mode, ty, default: self.eat("=").then(|| self.plain_string()) }
    }
}
