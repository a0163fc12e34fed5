//! Functions in FROM.

use thalweg_plan::{
    Comparison, Constant, DataType, Field, Rel, Result, Span, TableCall, Value, bail, error,
    with_stack,
};

use crate::ast::{Alias, Argument, Call, Expr, ExprKind, Ident, Path, Query, Source};
use crate::binder::expr::{Operand, needs_no_parentheses};
use crate::binder::level::{Clause, Level};
use crate::binder::scope::{Column, Input, Reach};
use crate::binder::{Binder, Output, moved};
use crate::parser;

/// The options of table functions whose values name types.
const TYPE_OPTIONS: &[&str] = &["columns", "types", "dtypes", "column_types", "hive_types"];

impl Binder<'_> {
    pub(super) fn table_function(
        &mut self,
        path: &Path,
        arguments: &[Argument],
        with_ordinality: bool,
        alias: Option<&Alias>,
    ) -> Result<Input> {
        let name = path.last().text.to_ascii_lowercase();
        let makes_series = matches!(name.as_str(), "range" | "generate_series");
        let mut rows = if let Some(stored) = self.context.catalog.find_macro(&path.to_name()) {
            let mut arguments = arguments.to_vec();
            let words = arguments.iter_mut().filter(|argument| argument.value.as_ident().is_some());
            words.for_each(|word| self.quote_words(&mut word.value));
            self.table_macro(&stored, path, &arguments)?
        } else if name == "unnest" {
            self.unnested(&Call::new(path.clone(), arguments.to_vec()))?
        } else if makes_series {
            self.series(&name, arguments)?
        } else {
            let call = self.table_call(path, arguments)?;
            self.constant_function(&call, path.span())?
        };
        if with_ordinality {
            let (rel, number) = self.with_ordinality(rows.rel);
            rows.rel = rel;
            rows.columns.push(("ordinality".into(), number));
        }
        let mut input = rows.into_input(&name);
        // The alias of a function with one column also names that column.
        let has_one = input.scope.columns.len() == 1 + usize::from(with_ordinality);
        if let (Some(alias), [only, ..], true) = (alias, &mut input.scope.columns[..], has_one)
            && alias.columns.is_empty()
            && (makes_series || name == "unnest")
            && !alias.name.is(&only.name)
        {
            let own = Column { reach: Reach::Unlisted, ..only.clone() };
            only.name = alias.name.text.clone();
            input.scope.columns.push(own);
        }
        Ok(input)
    }

    fn constant_function(&mut self, call: &TableCall, span: Span) -> Result<Output> {
        let name = call.name.as_str();
        if !matches!(name, "query" | "query_table" | "pragma_table_info") {
            return Ok(self.scan(self.context.catalog.call_table_function(call)?, None));
        }
        let text = match (&call.arguments[..], &call.options[..]) {
            ([Constant { value, ty: DataType::Varchar }], []) => value.as_str(),
            _ => None,
        };
        let text = text.ok_or_else(|| error!(Binder, "{name} takes one string"))?;
        // Text that is no table's name may be a file's.
        let table = || parser::path(text).unwrap_or_else(|_| Ident::new(text, span).into());
        let rows = match name {
            "query" => parser::query(text).and_then(|query| self.query(&query)),
            "query_table" => self.query(&Query::all_of(Source::Named(table()), span)),
            _ => self.table_info(&Query::all_of(Source::Named(table()), span)),
        };
        rows.map_err(|error| moved(error, span))
    }

    fn unnested(&mut self, call: &Call) -> Result<Output> {
        self.within(Level::new(Clause::Select), |binder| {
            let parts = binder.unnest(call)?;
            if binder.level().aggregates() || !binder.level().windows.columns.is_empty() {
                bail!(Binder, "a table function cannot contain aggregates or window functions");
            }
            let unit = binder.unit();
            let rel = binder.plan_unnests(unit)?;
            let named =
                parts.into_iter().map(|(field, value)| (field.unwrap_or("unnest".into()), value));
            Ok(binder.project(rel, named))
        })
    }

    /// A series of constant integers is a table. Any other is the list of that name, unnested.
    fn series(&mut self, name: &str, arguments: &[Argument]) -> Result<Output> {
        if let Some(name) = arguments.iter().find_map(|argument| argument.name.as_ref()) {
            return Err(error!(Binder, "a series takes no named arguments").at(name.span));
        }
        let bounds = self.operands(arguments.iter().map(|argument| &argument.value))?;
        let is_fixed = |id| self.ty(id).is_integer() && self.ir.scalars.columns(id).is_empty();
        if bounds.iter().all(|bound| is_fixed(bound.id)) {
            let constant = |bound: &Operand| {
                Ok(Constant {
                    value: self.evaluate(bound.id, name)?,
                    ty: self.ty(bound.id).clone(),
                })
            };
            let arguments = bounds.iter().map(constant).collect::<Result<_>>()?;
            let call = TableCall { name: name.into(), arguments, options: Vec::new() };
            return Ok(self.scan(self.context.catalog.call_table_function(&call)?, None));
        }
        let (list, unit) = (self.call(name, bounds)?, self.unit());
        let ty = self.ty(list).element().unwrap_or(DataType::Null);
        let (input, list) = self.extend(unit, "list", list);
        let element = self.ir.scalars.new_column(name, ty);
        let rel = self.ir.add(Rel::Unnest { input, lists: vec![(element, list)] });
        Ok(Output { rel, columns: vec![(name.into(), element)] })
    }

    pub(in crate::binder) fn table_call(
        &mut self,
        name: &Path,
        arguments: &[Argument],
    ) -> Result<TableCall> {
        let name = name.last().text.to_ascii_lowercase();
        let mut call = TableCall { name, arguments: Vec::new(), options: Vec::new() };
        for argument in arguments {
            let (name, value) = match (&argument.name, &argument.value.kind) {
                (None, ExprKind::Compare(Comparison::Eq, pair)) if pair[0].as_ident().is_some() => {
                    (pair[0].as_ident(), &pair[1])
                }
                (name, _) => (name.as_ref(), &argument.value),
            };
            let value = self.option(value)?;
            match name {
                Some(name) if call.options.iter().any(|(given, _)| name.is(given)) => {
                    return Err(error!(Binder, "duplicate option \"{}\"", name.text).at(name.span));
                }
                Some(name) if TYPE_OPTIONS.iter().any(|option| name.is(option)) => {
                    let types = self
                        .types_named(&value)
                        .map_err(|error| moved(error, argument.value.span))?;
                    call.options.push((name.text.to_ascii_lowercase(), types));
                }
                Some(name) => call.options.push((name.text.to_ascii_lowercase(), value)),
                None => call.arguments.push(value),
            }
        }
        Ok(call)
    }

    /// From a struct or a list of types' names to the types, as [`Constant::of_types`] holds them.
    fn types_named(&self, names: &Constant) -> Result<Constant> {
        let named: Vec<(&str, &Value)> = match (&names.ty, &names.value) {
            (DataType::Struct(fields), Value::Struct(types)) => {
                fields.iter().map(|field| &*field.name).zip(&**types).collect()
            }
            (_, Value::List(types)) => types.iter().map(|ty| ("", ty)).collect(),
            _ => bail!(Binder, "expected types, as in {{'id': 'INTEGER'}} or ['INTEGER']"),
        };
        let field = |(name, ty): (&str, &Value)| {
            let ty = ty.as_str().ok_or_else(|| error!(Binder, "a type's name must be text"))?;
            Ok(Field::new(name, self.data_type(&parser::type_name(ty)?)?))
        };
        named.into_iter().map(field).collect::<Result<_>>().map(Constant::of_types)
    }

    /// The value of an option, in which a word that names nothing stands for itself.
    pub(in crate::binder) fn option(&mut self, expr: &Expr) -> Result<Constant> {
        let mut expr = expr.clone();
        self.quote_words(&mut expr);
        let list = expr.as_tuple().map(|all| ExprKind::call("list_value", all.cloned(), expr.span));
        expr.kind = list.unwrap_or(expr.kind);
        match expr.kind {
            ExprKind::Star(_) => Ok(Constant { value: Value::text("*"), ty: DataType::Varchar }),
            _ => self.constant(&expr, "an argument of a table function"),
        }
    }

    fn quote_words(&mut self, expr: &mut Expr) {
        match &expr.kind {
            ExprKind::Name(path) => {
                if matches!(self.try_name(&path.0), Ok(None)) && !needs_no_parentheses(path) {
                    expr.kind = ExprKind::string(path.to_name().join("."));
                }
            }
            ExprKind::Lambda(..) => {}
            _ => with_stack(|| expr.for_each_operand_mut(|operand| self.quote_words(operand))),
        }
    }
}
