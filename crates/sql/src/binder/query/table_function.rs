//! Functions in FROM.

use thalweg_plan::{
    ColumnId, Comparison, Constant, DataType, Field, Rel, Result, Span, TableCall, Value, bail,
    error, with_stack,
};

use crate::ast::{Alias, Argument, Expr, ExprKind, Ident, Path, Query, Source};
use crate::binder::expr::{Operand, needs_no_parentheses};
use crate::binder::scope::{Column, Input, Reach};
use crate::binder::{Binder, Output, moved};
use crate::parser;

/// The options of table functions whose values name types.
const TYPE_OPTIONS: &[&str] = &["columns", "types", "dtypes", "column_types", "hive_types"];

const ORDINALITY: &str = "ordinality";

impl Binder<'_> {
    pub(super) fn table_function(
        &mut self,
        path: &Path,
        arguments: &[Argument],
        with_ordinality: bool,
        alias: Option<&Alias>,
    ) -> Result<Input> {
        let name = path.last().text.to_ascii_lowercase();
        let stored = self.context.catalog.find_macro(&path.to_name());
        let is_list = stored.is_none() && matches!(&*name, "unnest" | "range" | "generate_series");
        let rows = if is_list {
            self.elements(&name, arguments, with_ordinality)?
        } else if let Some(stored) = stored {
            let rows = self.table_macro(&stored, path, arguments)?;
            self.numbered_if(with_ordinality, rows)
        } else if matches!(&*name, "json_each" | "json_tree") {
            self.json_rows(&name, arguments, with_ordinality)?
        } else {
            let call = self.table_call(path, arguments)?;
            let rows = self.constant_function(&call, path.span())?;
            self.numbered_if(with_ordinality, rows)
        };
        let mut input = rows.into_input(&name);
        // The alias of a list also names its elements.
        if let (true, Some(alias), [only, ..]) = (is_list, alias, &mut input.scope.columns[..])
            && alias.columns.is_empty()
            && !alias.name.is(&only.name)
        {
            let own = Column { reach: Reach::Unlisted, ..only.clone() };
            only.name = alias.name.text.clone();
            input.scope.columns.push(own);
        }
        Ok(input)
    }

    fn numbered_if(&mut self, with_ordinality: bool, mut rows: Output) -> Output {
        if with_ordinality {
            let (rel, number) = self.with_ordinality(rows.rel);
            rows.rel = rel;
            rows.columns.push((ORDINALITY.into(), number));
        }
        rows
    }

    fn constant_function(&mut self, call: &TableCall, span: Span) -> Result<Output> {
        let name = call.name.as_str();
        if !matches!(name, "query" | "query_table" | "pragma_table_info") {
            return self.scan_function(call.clone());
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

    /// The elements of UNNEST's list, or of a series. A series of constant integers is a table.
    pub(super) fn elements(
        &mut self,
        name: &str,
        arguments: &[Argument],
        with_ordinality: bool,
    ) -> Result<Output> {
        if let Some(option) = arguments.iter().find_map(|argument| argument.name.as_ref()) {
            return Err(error!(Binder, "in FROM, {name} takes no named arguments").at(option.span));
        }
        let operands = self.operands(arguments.iter().map(|argument| &argument.value))?;
        let is_fixed = |id| self.ty(id).is_integer() && self.ir.scalars.columns(id).is_empty();
        let list = match (name, &operands[..]) {
            ("unnest", [list])
                if matches!(self.ty(list.id), DataType::List(_) | DataType::Null) =>
            {
                self.as_list(list.id)?
            }
            ("unnest", _) => bail!(Binder, "in FROM, unnest takes one list"),
            _ if operands.iter().all(|bound| is_fixed(bound.id)) => {
                let constant = |bound: &Operand| {
                    Ok(Constant {
                        value: self.evaluate(bound.id, name)?,
                        ty: self.ty(bound.id).clone(),
                    })
                };
                let arguments = operands.iter().map(constant).collect::<Result<_>>()?;
                let call = TableCall::new(name, arguments);
                let rows = self.scan_function(call)?;
                return Ok(self.numbered_if(with_ordinality, rows));
            }
            _ => self.call(name, operands)?,
        };
        let unit = self.unit();
        let (mut input, list) = self.extend(unit, "list", list);
        let mut lists = vec![(name, list)];
        if with_ordinality {
            let list = self.read(list);
            let bounds = [self.big_int(1), self.call("len", [list])?];
            let positions = self.call("generate_series", bounds)?;
            let (extended, positions) = self.extend(input, "positions", positions);
            input = extended;
            lists.push((ORDINALITY, positions));
        }
        let element = |&(name, list): &(&str, ColumnId)| {
            let ty = self.column_type(list).element().unwrap_or(DataType::Null);
            (name.to_owned(), self.ir.scalars.new_column(name, ty))
        };
        let columns: Vec<_> = lists.iter().map(element).collect();
        let lists =
            columns.iter().zip(lists).map(|((_, element), (_, list))| (*element, list)).collect();
        Ok(Output { rel: self.ir.add(Rel::Unnest { input, lists }), columns })
    }

    pub(in crate::binder) fn table_call(
        &mut self,
        name: &Path,
        arguments: &[Argument],
    ) -> Result<TableCall> {
        let mut call = TableCall::new(name.last().text.to_ascii_lowercase(), Vec::new());
        call.database = name.qualifier().first().map(|database| database.text.clone());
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
