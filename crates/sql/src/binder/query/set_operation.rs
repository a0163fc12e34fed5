//! UNION, INTERSECT and EXCEPT.

use foldhash::HashMap;
use itertools::Itertools;
use thalweg_plan::{Argument, DataType, Meeting, Rel, Result, SetOp, Span, bail, error};

use crate::ast::SetOperator;
use crate::binder::{Binder, Output, unsupported};

impl Binder<'_> {
    /// Each input comes with its place in the text. A single one is returned as it is.
    pub(super) fn set_operation(
        &mut self,
        operator: SetOperator,
        inputs: Vec<(Output, Span)>,
    ) -> Result<Output> {
        let SetOperator { op, all, by_name } = operator;
        if !by_name {
            inputs.iter().try_for_each(|(input, span)| check_width(&inputs[0].0, input, *span))?;
        }
        let mut inputs: Vec<_> = inputs.into_iter().map(|(input, _)| input).collect();
        if inputs.len() == 1 {
            return Ok(inputs.remove(0));
        }
        match (by_name, op) {
            (true, SetOp::Union) => inputs = self.align_by_name(inputs)?,
            (true, _) => return Err(unsupported("BY NAME with INTERSECT or EXCEPT")),
            (false, _) => {}
        }
        let (mut columns, mut types) = (Vec::new(), Vec::new());
        for (position, (name, _)) in inputs[0].columns.iter().enumerate() {
            let met = inputs.iter().map(|input| self.column_type(input.columns[position].1));
            let met: Vec<_> = met.dedup().cloned().map(Argument::of_type).collect();
            let ty = match &met[..] {
                [only] => only.ty.clone(),
                _ => self.context.functions.common_type(&met, Meeting::Union)?,
            };
            columns.push((name.clone(), self.ir.scalars.new_column(name, ty.clone())));
            types.push(ty);
        }
        let conformed = inputs.into_iter().map(|input| self.conform(input, &types));
        let inputs = conformed.map(|input| (input.rel, input.ids())).collect();
        let ids = columns.iter().map(|(_, id)| *id).collect();
        Ok(Output { rel: self.ir.add(Rel::SetOp { op, all, inputs, columns: ids }), columns })
    }

    /// Gives every input all the columns that any has, with NULL for those that it lacks.
    fn align_by_name(&mut self, inputs: Vec<Output>) -> Result<Vec<Output>> {
        let names = inputs.iter().flat_map(|input| &input.columns).map(|(name, _)| name.clone());
        let names: Vec<_> = names.unique_by(|name| name.to_ascii_lowercase()).collect();
        let align = |input: Output| {
            let mut own = HashMap::default();
            for (name, id) in &input.columns {
                if own.insert(name.to_ascii_lowercase(), self.read(*id)).is_some() {
                    bail!(Binder, "an input of UNION BY NAME has two columns named \"{name}\"");
                }
            }
            let null = self.null(&DataType::Null);
            let value =
                |name: &String| own.get(&name.to_ascii_lowercase()).copied().unwrap_or(null);
            let aligned =
                self.project(input.rel, names.iter().map(|name| (name.clone(), value(name))));
            self.check_limits().map(|()| aligned)
        };
        inputs.into_iter().map(align).collect()
    }
}

pub(super) fn check_width(first: &Output, other: &Output, span: Span) -> Result<()> {
    let (expected, found) = (first.columns.len(), other.columns.len());
    if expected != found {
        let error = error!(Binder, "this query has {found} columns, but the first has {expected}");
        return Err(error.at(span));
    }
    Ok(())
}
