//! Aggregates computed in stages: over small groups first, and then by merging those.

use crate::prelude::*;

pub struct Stages {
    /// What the first stage computes.
    pub partials: Vec<Aggregation>,
    /// For each original aggregate, its column and how it follows from the partial ones.
    results: Vec<(ColumnId, Formula)>,
}

/// Positions are among the partial aggregates.
#[derive(Clone, Copy)]
enum Formula {
    Plain(usize),
    Count(usize),
    Average { sum: usize, count: usize },
}

impl Stages {
    /// `None` if some aggregate cannot be merged.
    pub fn split(memo: &mut Memo, aggregates: &[Aggregation]) -> Option<Stages> {
        let mut stages = Stages { partials: Vec::new(), results: Vec::new() };
        for (result, call) in aggregates {
            if call.distinct || !call.ordering.is_empty() {
                return None;
            }
            let ty = memo.scalars[*result].ty.clone();
            let mut partial =
                |name: &str| stages.add(memo, AggregateCall { name: name.into(), ..call.clone() });
            let formula = match &*call.name {
                "count" => Formula::Count(partial("count")?),
                "sum" | "min" | "max" | "bool_and" | "bool_or" => {
                    Formula::Plain(partial(&call.name)?)
                }
                "avg" if ty == DataType::Double => {
                    Formula::Average { sum: partial("sum")?, count: partial("count")? }
                }
                _ => return None,
            };
            stages.results.push((*result, formula));
        }
        Some(stages)
    }

    fn add(&mut self, memo: &mut Memo, call: AggregateCall) -> Option<usize> {
        if let Some(position) = self.partials.iter().position(|(_, partial)| *partial == call) {
            return Some(position);
        }
        let signature = memo.signature_of(&call)?;
        let types = call.arguments.iter().map(|&column| &memo.scalars[column].ty);
        if !types.eq(&signature.arguments) {
            return None;
        }
        let arguments = memo.names(&call.arguments.iter().copied().collect());
        let column = memo.scalars.new_column(format!("{}{arguments}", call.name), signature.result);
        self.partials.push((column, call));
        Some(self.partials.len() - 1)
    }

    pub fn partial_columns(&self) -> impl Iterator<Item = ColumnId> + '_ {
        self.partials.iter().map(|(column, _)| *column)
    }

    /// The aggregates that merge the partial ones in `columns`. Their results can be merged again.
    pub fn merge(&self, memo: &mut Memo, columns: &[ColumnId]) -> Vec<Aggregation> {
        let merge = |((_, partial), &column): (&Aggregation, &ColumnId)| {
            let name = if &*partial.name == "count" { "sum" } else { &partial.name };
            let call = AggregateCall::new(name, vec![column]);
            let Field { name, ty } = memo.scalars[column].clone();
            let ty = memo.signature_of(&call).map_or(ty, |signature| signature.result);
            (memo.scalars.new_column(name, ty), call)
        };
        self.partials.iter().zip(columns).map(merge).collect()
    }

    /// The value of each original aggregate, from partial ones in `columns`, merged or not.
    pub fn finish(&self, memo: &mut Memo, columns: &[ColumnId]) -> Vec<ScalarId> {
        let values = columns.iter().map(|&column| memo.scalars.column(column)).collect_vec();
        let finish = |&(result, formula): &(ColumnId, Formula)| {
            let ty = memo.scalars[result].ty.clone();
            match formula {
                Formula::Plain(at) => memo.convert(values[at], &ty),
                Formula::Count(at) => {
                    // A sum of counts is wider than a count, but always fits in one.
                    let is_narrow = *memo.scalars.ty(values[at]) == ty;
                    let count = if is_narrow {
                        values[at]
                    } else {
                        memo.scalar(Scalar::TryCast(values[at]), ty)
                    };
                    memo.or_else(count, Value::Int(0))
                }
                Formula::Average { sum, count } => {
                    let operands = [sum, count].map(|at| memo.convert(values[at], &ty));
                    memo.call_function("/", &operands).expect("doubles can be divided")
                }
            }
        };
        self.results.iter().map(finish).collect()
    }
}
