//! Statements, and the names that they define and that packages offer.

use thalweg_plan::error;

use super::{Checker, Role, Target, Type};
use crate::ast::*;
use crate::library::{Library, Member, PRELUDE};
use crate::parser::Parser;

/// Searching for a similar name takes time, so only the first errors get one.
const MOST_SUGGESTIONS: usize = 20;

impl Checker<'_> {
    pub(super) fn file(&mut self, file: &File) {
        for import in &file.imports {
            let path = &import.path.name;
            if self.package(path).is_none() && !path.is_empty() {
                let error = error!(NotImplemented, "the package \"{path}\" is not supported");
                let error = match Library::standard().path_ending_in(import.name()) {
                    Some(whole) => error.with_hint(format!("did you mean \"{whole}\"?")),
                    None => error,
                };
                self.report(error, import.path.span);
            }
            let span = import.alias.as_ref().unwrap_or(&import.path).span;
            let scope = Span { start: import.span.end, end: usize::MAX };
            self.define(&import.name().into(), span, Role::Import(path.clone()), Type::ANY, scope);
        }
        self.statements(&file.body, usize::MAX);
        // A test case runs after all the file's other statements.
        for statement in &file.body {
            if let StatementKind::TestCase { extends, body, .. } = &statement.kind {
                self.is_open = extends.is_some();
                self.scoped(|checker| checker.statements(&body.statements, body.span.end));
            }
        }
    }

    /// Checks a block that lasts until `end`, and gives the type that it returns.
    pub(super) fn statements(&mut self, statements: &[Statement], end: usize) -> Type {
        let (first, mut returned) = (self.found.definitions.len(), Type::ANY);
        for statement in statements {
            let (name, role, ty) = match &statement.kind {
                StatementKind::Assign { name, value } => {
                    (name, Role::Variable, self.deeper(|checker| checker.expr(value)))
                }
                StatementKind::Option { package: None, name, value } => {
                    (name, Role::Option, self.deeper(|checker| checker.expr(value)))
                }
                StatementKind::Builtin { name, scheme } => (
                    name,
                    Role::Variable,
                    self.deeper(|checker| checker.found.types.declared(scheme)),
                ),
                StatementKind::Option { package: Some(package), name, value } => {
                    let object =
                        Expr { kind: ExprKind::Name(package.name.clone()), span: package.span };
                    let (expected, found) = (self.member(&object, name), self.expr(value));
                    self.expect(expected, found, value.span);
                    continue;
                }
                StatementKind::Expr(value) | StatementKind::Return(value) => {
                    returned = self.expr(value);
                    continue;
                }
                StatementKind::TestCase { .. } => continue,
            };
            if self.look_up(&name.name).is_some_and(|earlier| earlier >= first) {
                let warning = error!(Binder, "variable {} reassigned", name.name)
                    .with_hint("official Flux allows one assignment to a name in each block");
                self.found.warnings.push(warning.at(name.span));
            }
            self.define(&name.name, name.span, role, ty, Span { start: statement.span.end, end });
        }
        returned
    }

    fn package(&self, path: &str) -> Option<&[Member]> {
        Library::standard().package(path).or_else(|| self.others.package(path))
    }

    pub(super) fn name(&mut self, name: &Name, span: Span) -> Type {
        if let Some(at) = self.look_up(name) {
            let definition = &self.found.definitions[at];
            let ty = self.found.types.instantiate(definition.ty, definition.level);
            return self.refer(span, Target::Definition(at), ty);
        }
        let packages = [""].into_iter().chain(PRELUDE);
        if let Some(ty) = packages.clone().find_map(|path| self.offered(path, name, span)) {
            return ty;
        }
        if name.is_empty() || self.is_open {
            return Type::ANY;
        }
        let error = error!(Binder, "undefined identifier {name}");
        let error = match Library::standard().path_ending_in(name) {
            Some(path) => error.with_hint(format!("add import \"{path}\"")),
            None if &**name == "v" => error.with_hint(
                "a dashboard supplies v: add option v = {timeRangeStart: -1h, timeRangeStop: now()}",
            ),
            None if &**name == "null" => error.with_hint("test for null with \"exists\""),
            None if self.found.errors.len() < MOST_SUGGESTIONS => {
                let offered = packages.flat_map(|path| self.package(path)).flatten();
                let own = self.visible.iter().filter(|(_, stack)| !stack.is_empty());
                error.suggest(name, own.map(|(name, _)| &**name).chain(offered.map(|it| &*it.name)))
            }
            None => error,
        };
        self.report(error, span)
    }

    /// The type of a use of a package's member, if it has one of this name.
    fn offered(&mut self, path: &str, name: &Name, span: Span) -> Option<Type> {
        let key = (Name::from(path), name.clone());
        let generic = match self.members.get(&key) {
            Some(generic) => *generic,
            None => {
                let member = self.package(path)?.iter().find(|member| *member.name == **name)?;
                let scheme = Parser::new(&member.signature).type_scheme();
                let generic = self.deeper(|checker| checker.found.types.declared(&scheme));
                *self.members.entry(key.clone()).or_insert(generic)
            }
        };
        let ty = self.found.types.instantiate(generic, 0);
        Some(self.refer(span, Target::Member { package: key.0, name: key.1 }, ty))
    }

    /// The type of `path.property`.
    pub(super) fn package_member(&mut self, path: &Name, property: &Ident) -> Type {
        let Ident { name, span } = property;
        if let Some(ty) = self.offered(path, name, *span) {
            return ty;
        }
        self.refer(*span, Target::Member { package: path.clone(), name: name.clone() }, Type::ANY);
        let Some(members) = self.package(path).filter(|_| !name.is_empty()) else {
            return Type::ANY;
        };
        let error = error!(Binder, "the package \"{path}\" has no member {name}");
        self.report(error.suggest(name, members.iter().map(|member| &member.name)), *span)
    }
}
