//! Makes two types agree, or says why they cannot.

use foldhash::HashSet;
use itertools::{EitherOrBoth, Itertools};
use thalweg_plan::{Error, Result, bail, error, with_stack};

use super::types::{Field, Kinds, Node, Parameter, Type, Types};
use crate::ast::ParameterMode;

impl Types {
    pub fn unify(&mut self, expected: Type, found: Type) -> Result<()> {
        let (expected, found) = (self.resolve(expected), self.resolve(found));
        if expected == found || !self.spend(1) {
            return Ok(());
        }
        with_stack(|| match (self.node(expected).clone(), self.node(found).clone()) {
            (Node::Any, _) | (_, Node::Any) => Ok(()),
            (_, Node::Variable { level, kinds }) => self.bind(found, level, kinds, expected),
            (Node::Variable { level, kinds }, _) => self.bind(expected, level, kinds, found),
            (Node::Array(a), Node::Array(b)) | (Node::Stream(a), Node::Stream(b)) => {
                self.unify(a, b)
            }
            (Node::Dict(a, x), Node::Dict(b, y)) => {
                self.unify(a, b).and_then(|()| self.unify(x, y))
            }
            (Node::Record { .. }, Node::Record { .. }) => self.unify_records(expected, found),
            (
                Node::Function { parameters: a, result: x },
                Node::Function { parameters: b, result: y },
            ) => {
                self.unify_parameters(&a, &b)?;
                self.unify(x, y).map_err(|error| error.within("return value"))
            }
            _ => Err(self.mismatch(expected, found)),
        })
    }

    fn mismatch(&self, expected: Type, found: Type) -> Error {
        let [wanted, given] = [expected, found].map(|ty| self.describe(ty));
        let error = error!(Binder, "expected {wanted} but found {given}");
        match (&*wanted, &*given) {
            ("float", "int") => {
                error.with_hint("write 1.0 rather than 1, or convert with float(v:)")
            }
            (
                "int" | "uint" | "float" | "string" | "time" | "duration",
                "int" | "uint" | "float",
            ) => error.with_hint(format!("convert with {wanted}(v:)")),
            _ => error,
        }
    }

    /// Demands that `ty` has these kinds.
    pub fn constrain(&mut self, ty: Type, kinds: Kinds) -> Result<()> {
        let name = match *self.node(ty) {
            Node::Variable { level, kinds: own } => {
                self.set(self.resolve(ty), Node::Variable { level, kinds: own.and(kinds) });
                return Ok(());
            }
            Node::Any | Node::Link(_) => return Ok(()),
            Node::Basic(name) => name,
            Node::Array(_) => "array",
            Node::Stream(_) => "stream",
            Node::Dict(..) => "dictionary",
            Node::Record { .. } => "record",
            Node::Function { .. } => "function",
        };
        match kinds.iter().find(|(_, members)| !members.split(' ').contains(&name)) {
            None => Ok(()),
            Some((kind, members)) => Err(error!(Binder, "{} is not {kind}", self.describe(ty))
                .with_hint(format!("{kind} types are: {}", members.replace(' ', ", ")))),
        }
    }

    fn bind(&mut self, variable: Type, level: u32, kinds: Kinds, ty: Type) -> Result<()> {
        self.constrain(ty, kinds)?;
        match self.lower(ty, level, variable) {
            Some(()) => self.set(variable, Node::Link(ty)),
            // A record and itself with more fields, as in `if c then {r with a: 1} else r`.
            None if self.fuel == 0 || self.fields(ty).1 == Some(variable) => {}
            None => bail!(Binder, "this value would have to contain itself"),
        }
        Ok(())
    }

    /// Makes the variables of `ty` no deeper than `most`. Fails if `forbidden` is among them.
    fn lower(&mut self, ty: Type, most: u32, forbidden: Type) -> Option<()> {
        let (mut pending, mut seen) = (vec![ty], HashSet::default());
        while let Some(ty) = pending.pop().map(|ty| self.resolve(ty)) {
            match *self.node(ty) {
                _ if ty == forbidden => return None,
                Node::Variable { level, kinds } => {
                    self.set(ty, Node::Variable { level: level.min(most), kinds });
                }
                Node::Basic(_) | Node::Any => {}
                _ if seen.insert(ty) => pending.extend(self.parts(ty)),
                _ => {}
            }
            self.spend(1).then_some(())?;
        }
        Some(())
    }

    /// Fields of one name pair up in order. What is left of each record goes to the other's rest.
    fn unify_records(&mut self, expected: Type, found: Type) -> Result<()> {
        let (mut wanted, wanted_rest) = self.fields(expected);
        let (mut given, given_rest) = self.fields(found);
        self.spend(wanted.len() + given.len());
        wanted.sort_by(|a, b| a.0.cmp(&b.0));
        given.sort_by(|a, b| a.0.cmp(&b.0));
        let (mut missing, mut extra, mut pairs) = (Vec::new(), Vec::new(), Vec::new());
        for field in wanted.iter().merge_join_by(&given, |a, b| a.0.cmp(&b.0)) {
            let name = &field.clone().into_left().0;
            let is_hidden = pairs.last().is_some_and(|(last, _): &(&Field, _)| last.0 == *name);
            match (field, wanted_rest, given_rest) {
                (EitherOrBoth::Both(a, b), ..) => pairs.push((a, (b.1, is_hidden))),
                (EitherOrBoth::Left(field), _, Some(_)) => missing.push(field.clone()),
                (EitherOrBoth::Right(field), Some(_), _) => extra.push(field.clone()),
                _ if is_hidden => {}
                (EitherOrBoth::Left(_), ..) => {
                    let error = error!(Binder, "record is missing label {name}");
                    return Err(error.suggest(name, given.iter().map(|field| &field.0)));
                }
                (EitherOrBoth::Right(_), ..) => bail!(Binder, "found unexpected label {name}"),
            }
        }
        if wanted_rest != given_rest {
            let rest = wanted_rest.and(given_rest).map(|_| self.fresh());
            let (with_extra, with_missing) = (self.record(extra, rest), self.record(missing, rest));
            wanted_rest.map_or(Ok(()), |own| self.unify(with_extra, own))?;
            given_rest.map_or(Ok(()), |own| self.unify(with_missing, own))?;
        }
        for ((name, expected), (found, is_hidden)) in pairs {
            if let (Err(error), false) = (self.unify(*expected, found), is_hidden) {
                return Err(error.within(format_args!("label {name}")));
            }
        }
        Ok(())
    }

    /// Each function must know all that the other requires.
    fn unify_parameters(&mut self, expected: &[Parameter], found: &[Parameter]) -> Result<()> {
        if !self.spend(expected.len() * found.len()) {
            return Ok(());
        }
        for wanted in expected {
            match (counterpart(wanted, found), wanted.mode) {
                (Some(given), _) => self.unify(wanted.ty, given.ty)?,
                (None, ParameterMode::Optional) => {}
                (None, ParameterMode::Pipe) => {
                    let error = error!(Binder, "the function needs a pipe parameter");
                    return Err(error.with_hint("declare one, as in (tables=<-) => ..."));
                }
                (None, ParameterMode::Required) => {
                    let error =
                        error!(Binder, "the function needs a parameter named {}", wanted.name);
                    return Err(error.with_hint("arguments are passed by name"));
                }
            }
        }
        let mut required = found.iter().filter(|given| given.mode != ParameterMode::Optional);
        match required.find(|given| counterpart(given, expected).is_none()) {
            Some(given) => {
                bail!(Binder, "the function's parameter {} gets no argument", given.name)
            }
            None => Ok(()),
        }
    }
}

pub fn counterpart<'a>(own: &Parameter, others: &'a [Parameter]) -> Option<&'a Parameter> {
    let piped = |it: &Parameter| it.mode == ParameterMode::Pipe;
    let by_pipe = others.iter().find(|other| piped(own) && piped(other));
    by_pipe.or_else(|| others.iter().find(|other| other.name == own.name))
}
