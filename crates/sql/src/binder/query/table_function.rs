//! Functions in FROM.

use std::sync::Arc;

use thalweg_plan::{Comparison, Constant, DataType, Field, Result, TableCall, Value, bail, error};

use crate::ast::{Alias, Argument, Call, Expr, ExprKind, Path, Query, Select, SelectItem};
use crate::binder::expr::needs_no_parentheses;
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
        let span = path.span();
        let call =
            || ExprKind::Call(Box::new(Call::new(path.clone(), arguments.to_vec()))).at(span);
        let mut rows = if let Some(stored) = self.context.catalog.find_macro(&path.to_name()) {
            self.table_macro(&stored, path, arguments)?
        } else if name == "unnest" {
            self.rows_of(call(), &name)?
        } else if makes_series && !self.are_constant_integers(arguments)? {
            self.rows_of(ExprKind::call("unnest", [call()], span).at(span), &name)?
        } else {
            let call = self.table_call(path, arguments)?;
            self.scan(self.context.catalog.call_table_function(&call)?, None)
        };
        if with_ordinality {
            let (rel, number) = self.with_ordinality(rows.rel);
            rows.rel = rel;
            rows.columns.push(("ordinality".into(), number));
        }
        let mut input = rows.into_input(&name);
        // The alias of a function with one column also names that column.
        if let (Some(alias), [only]) = (alias, &mut input.scope.columns[..])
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

    fn rows_of(&mut self, unnest: Expr, name: &str) -> Result<Output> {
        let span = unnest.span;
        let item =
            SelectItem { expr: Arc::new(unnest), alias: Some(crate::ast::Ident::new(name, span)) };
        self.query(&Query::select(Select { items: vec![item], ..Select::default() }, span))
    }

    fn are_constant_integers(&mut self, arguments: &[Argument]) -> Result<bool> {
        arguments.iter().try_fold(true, |so_far, argument| {
            let value = self.expr(&argument.value)?;
            Ok(so_far && self.ty(value).is_integer() && self.ir.scalars.columns(value).is_empty())
        })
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

    fn quote_words(&self, expr: &mut Expr) {
        let ExprKind::Name(path) = &expr.kind else {
            return thalweg_plan::with_stack(|| {
                expr.for_each_operand_mut(|operand| self.quote_words(operand))
            });
        };
        let is_known = self.names.locals.iter().any(|local| path.0[0].is(&local.name))
            || self.visible_columns().any(|column| column.is_named_by(path))
            || needs_no_parentheses(path);
        if !is_known {
            expr.kind = ExprKind::string(path.to_name().join("."));
        }
    }
}
