//! UNNEST, which turns a list into rows and a struct into columns.

use itertools::Itertools;
use thalweg_plan::{DataType, Rel, RelId, Result, ScalarId, Value, bail, error, with_stack};

use crate::ast::Call;
use crate::binder::Binder;
use crate::binder::level::Clause;
use crate::binder::projection::Projection;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::binder) struct PendingUnnest {
    list: ScalarId,
    /// How many other UNNESTs must run before this one, as its list comes from them.
    stage: usize,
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
        let level = self.level();
        if !matches!(level.clause, Clause::Select | Clause::OrderBy | Clause::Other("GROUP BY")) {
            bail!(Binder, "{} cannot contain UNNEST", level.clause.name());
        }
        let Some((input, options)) = call.arguments.split_first() else {
            bail!(Binder, "UNNEST needs a list or a struct");
        };
        let mut depth = 1;
        for option in options {
            let ty = DataType::UInteger;
            let value = self.constant_as(&option.value, &ty, "an option of UNNEST")?.as_int();
            depth = match (&option.name, value) {
                (Some(name), Some(on)) if name.is("recursive") && on != 0 && depth == 1 => {
                    usize::MAX
                }
                (Some(name), Some(_)) if name.is("recursive") => depth,
                (Some(name), Some(most @ 1..)) if name.is("max_depth") => most as usize,
                _ => {
                    let error =
                        error!(Binder, "UNNEST takes one value, and recursive or max_depth");
                    return Err(error.at(option.value.span));
                }
            };
        }
        let input = self.expr(&input.value)?;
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
        let mut stage = 0;
        while let (true, DataType::List(element)) = (stage < depth, self.ty(value).clone()) {
            let new_column = self.ir.scalars.new_column("unnest", DataType::clone(&element));
            let column =
                self.level().unnests.column(PendingUnnest { list: value, stage }, || new_column);
            (value, stage) = (self.read(column), stage + 1);
        }
        let mut parts = Vec::new();
        self.spread((None, value), depth - stage, &mut parts)?;
        Ok(parts)
    }

    /// Adds the fields of a struct, and theirs down to `depth`.
    pub(in crate::binder) fn spread(
        &mut self,
        part: Part,
        depth: usize,
        parts: &mut Vec<Part>,
    ) -> Result<()> {
        let (1.., DataType::Struct(fields)) = (depth, self.ty(part.1).clone()) else {
            parts.push(part);
            return Ok(());
        };
        for (field, number) in fields.iter().zip(1..) {
            let (name, key) = match field.name.as_str() {
                "" => (format!("element{number}"), self.big_int(number)),
                name => {
                    (name.into(), self.ir.scalars.literal(Value::text(name), DataType::Varchar))
                }
            };
            let value = self.call("struct_extract", [part.1, key])?;
            with_stack(|| self.spread((Some(name), value), depth - 1, parts))?;
        }
        Ok(())
    }

    /// Computes the UNNEST calls that were set aside.
    pub(in crate::binder) fn plan_unnests(&mut self, mut input: RelId) -> Result<RelId> {
        let calls = self.level().unnests.take().into_iter().sorted_by_key(|(_, call)| call.stage);
        for stage in calls.as_slice().chunk_by(|(_, a), (_, b)| a.stage == b.stage) {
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
