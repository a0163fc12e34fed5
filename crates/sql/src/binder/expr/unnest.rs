//! UNNEST, which turns a list into rows and a struct into columns.

use std::cmp::Reverse;

use itertools::Itertools;
use thalweg_plan::{DataType, Rel, RelId, Result, ScalarId, bail, error};

use crate::ast::{Argument, Call};
use crate::binder::Binder;
use crate::binder::level::Clause;
use crate::binder::projection::Projection;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::binder) struct PendingUnnest {
    list: ScalarId,
    /// How many more times its elements are unnested. Lists that agree in this run side by side.
    remaining: usize,
}

#[derive(Clone, Copy)]
struct Options {
    /// How many levels of lists, and then of structs, to take apart.
    depth: usize,
    keeps_parent_names: bool,
}

/// A value that UNNEST returns, with the name of the struct field that it was.
type Part = (Option<String>, ScalarId);

impl Binder<'_> {
    /// UNNEST inside a larger expression.
    pub(super) fn unnest_value(&mut self, call: &Call) -> Result<ScalarId> {
        match self.unnest(call)?[..] {
            [(None, value)] => Ok(value),
            _ => bail!(Binder, "UNNEST of a struct is allowed only as a whole select item"),
        }
    }

    pub(in crate::binder) fn unnest(&mut self, call: &Call) -> Result<Vec<Part>> {
        let clause = self.level().clause;
        if !matches!(clause, Clause::Select | Clause::OrderBy | Clause::GroupBy) {
            bail!(Binder, "{} cannot contain UNNEST", clause.name());
        }
        let Some((input, options)) = call.arguments.split_first() else {
            bail!(Binder, "UNNEST needs a list or a struct");
        };
        let (input, mut options) = (self.expr(&input.value)?, self.unnest_options(options)?);
        let unnested = self.level().unnests.columns.clone();
        if self.reads_any(input, &unnested) || self.reads_lambda_parameter(input) {
            let error = error!(Binder, "UNNEST cannot be nested in another or in a lambda");
            return Err(
                error.with_hint("to flatten all levels, write UNNEST(x, recursive := true)")
            );
        }
        let mut value = match self.ty(input) {
            DataType::List(_) | DataType::Struct(_) => input,
            DataType::Null => self.null(&DataType::list(DataType::Null)),
            other => bail!(Binder, "UNNEST takes a list or a struct, not {other}"),
        };
        let element = |ty: &DataType| ty.element().filter(|_| matches!(ty, DataType::List(_)));
        let elements = std::iter::successors(element(self.ty(value)), element);
        let elements = elements.take(options.depth).collect_vec();
        options.depth -= elements.len();
        for (remaining, ty) in (0..elements.len()).rev().zip(elements) {
            let new_column = self.ir.scalars.new_column("unnest", ty);
            let column = self
                .level()
                .unnests
                .column(PendingUnnest { list: value, remaining }, || new_column);
            value = self.read(column);
        }
        self.spread((None, value), options)
    }

    fn unnest_options(&mut self, written: &[Argument]) -> Result<Options> {
        let (mut recursive, mut max_depth, mut keeps_parent_names) = (false, None, false);
        for Argument { name, value: expr } in written {
            let value = self.constant_as(expr, &DataType::UInteger, "an option of UNNEST")?;
            let name = name.as_ref().map(|name| name.text.to_ascii_lowercase());
            match (name.as_deref(), value.as_int()) {
                (Some("recursive"), Some(flag)) => recursive = flag != 0,
                (Some("max_depth"), Some(most @ 1..)) => max_depth = Some(most as usize),
                (Some("keep_parent_names"), Some(flag)) => keeps_parent_names = flag != 0,
                _ => {
                    let error = error!(Binder, "UNNEST takes one value, and then named options");
                    let hint = "they are recursive, max_depth (from 1) and keep_parent_names";
                    return Err(error.at(expr.span).with_hint(hint));
                }
            }
        }
        let depth = max_depth.unwrap_or(if recursive { usize::MAX } else { 1 });
        Ok(Options { depth, keeps_parent_names })
    }

    /// The fields of a struct, and theirs.
    fn spread(&mut self, (parent, whole): Part, options: Options) -> Result<Vec<Part>> {
        let (1.., DataType::Struct(fields)) = (options.depth, self.ty(whole).clone()) else {
            return Ok(vec![(parent, whole)]);
        };
        let (prefix, mut parts) = (parent.filter(|_| options.keeps_parent_names), Vec::new());
        for (field, number) in fields.iter().zip(1..) {
            let (name, key) = match field.name.as_str() {
                "" => (format!("element{number}"), self.big_int(number)),
                name => (name.into(), self.text(name)),
            };
            let name = prefix.iter().chain([&name]).join(".");
            let value = self.call("struct_extract", [whole, key])?;
            parts.extend(
                self.spread((Some(name), value), Options { depth: options.depth - 1, ..options })?,
            );
        }
        Ok(parts)
    }

    /// Computes the UNNEST calls that were set aside.
    pub(in crate::binder) fn plan_unnests(&mut self, mut input: RelId) -> Result<RelId> {
        let mut calls = self.level().unnests.take();
        calls.sort_by_key(|(_, call)| Reverse(call.remaining));
        for stage in calls.chunk_by(|(_, a), (_, b)| a.remaining == b.remaining) {
            let mut projection = Projection::over(input);
            let mut lists = Vec::new();
            for (element, call) in stage {
                let list = self.per_group(call.list)?;
                lists.push((*element, projection.column(&mut self.ir, "list", list)));
            }
            input = projection.beside_input(&mut self.ir);
            input = self.ir.add(Rel::Unnest { input, lists });
        }
        Ok(input)
    }
}
