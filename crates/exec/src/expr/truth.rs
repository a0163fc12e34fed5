//! Boolean expressions as masks, in three-valued logic.

use std::collections::VecDeque;

use thalweg_plan::{Comparison, Error, Result, with_stack};
use thalweg_vector::{Mask, Vector, ops};

use super::{Evaluation, Frame, NodeId, Op, Program};
use crate::keys::KeyIndex;

/// Rows in neither mask are false.
#[derive(Clone)]
pub struct Truth {
    pub trues: Mask,
    pub nulls: Option<Mask>,
}

impl Truth {
    pub fn of(booleans: &Vector) -> Truth {
        Truth::where_valid(booleans.true_rows(), booleans.validity().cloned())
    }

    /// `trues` must lie within `validity`.
    fn where_valid(trues: Mask, validity: Option<Mask>) -> Truth {
        Truth { trues, nulls: validity.map(|validity| !validity) }
    }

    pub fn into_vector(self) -> Vector {
        Vector::from(&self.trues).with_validity(self.nulls.map(|nulls| !nulls).as_ref())
    }

    fn negated(self) -> Truth {
        let mut trues = !self.trues;
        self.nulls.iter().for_each(|nulls| trues.subtract(nulls));
        Truth { trues, nulls: self.nulls }
    }

    fn or(&mut self, other: Truth) {
        self.trues |= &other.trues;
        match (&mut self.nulls, other.nulls) {
            (Some(nulls), Some(more)) => *nulls |= &more,
            (nulls @ None, more) => *nulls = more,
            (Some(_), None) => {}
        }
        self.nulls.iter_mut().for_each(|nulls| nulls.subtract(&self.trues));
    }

    fn map(self, f: impl Fn(Mask) -> Mask) -> Truth {
        Truth { trues: f(self.trues), nulls: self.nulls.map(f) }
    }
}

/// Narrows `rows` by each condition, so that their order cannot cause an error: one that fails is
/// tried again if the others have left fewer rows.
pub fn in_any_order<T: Copy>(
    conditions: impl IntoIterator<Item = T>,
    rows: &mut Mask,
    mut narrow: impl FnMut(T, &mut Mask) -> Result<()>,
) -> Result<()> {
    let mut conditions = conditions.into_iter();
    // Each with its error, and the number of rows on which it failed.
    let mut failed: VecDeque<(T, Error, usize)> = VecDeque::new();
    while rows.any() {
        let condition = match conditions.next() {
            Some(condition) => condition,
            None => match failed.pop_front() {
                None => break,
                Some((_, error, count)) if count == rows.count() => return Err(error),
                Some((condition, ..)) => condition,
            },
        };
        if let Err(error) = narrow(condition, rows) {
            failed.push_back((condition, error, rows.count()));
        }
    }
    Ok(())
}

impl Evaluation {
    pub(super) fn truth(&mut self, program: &Program, id: NodeId, frame: &Frame) -> Result<Truth> {
        if program.nodes[id].is_shared {
            return Ok(Truth::of(&self.value(program, id, frame)?));
        }
        with_stack(|| self.compute_truth(program, id, frame))
    }

    /// The truth on `rows`. All other rows come out false, and raise no error.
    pub(super) fn truth_on(
        &mut self,
        program: &Program,
        id: NodeId,
        frame: &Frame,
        rows: &Mask,
    ) -> Result<Truth> {
        // TUNING: below this share of rows, picking them out pays even for a cheap expression.
        const SPARSE: usize = 48;
        let count = rows.count();
        if count == frame.rows {
            return self.truth(program, id, frame);
        }
        if count * SPARSE >= frame.rows && self.is_cheap_on(program, id, frame) {
            return Ok(self.truth(program, id, frame)?.map(|mut mask| {
                mask &= rows;
                mask
            }));
        }
        Ok(self.truth(program, id, &frame.subset(rows.clone()))?.map(|inner| {
            let mut mask = rows.clone();
            mask.refine(&inner);
            mask
        }))
    }

    fn is_cheap_on(&mut self, program: &Program, id: NodeId, frame: &Frame) -> bool {
        match &program.nodes[id].op {
            Op::PerEntry { input, body } => {
                let input = self.value(program, *input, frame);
                input.is_ok_and(|input| self.entry_cache(id, body).covers(&input))
            }
            _ => program.nodes[id].is_cheap,
        }
    }

    pub(super) fn compute_truth(
        &mut self,
        program: &Program,
        id: NodeId,
        frame: &Frame,
    ) -> Result<Truth> {
        match &program.nodes[id].op {
            Op::Compare(comparison, left, right) => {
                let left = self.value(program, *left, frame)?;
                Ok(compare(*comparison, &left, &self.value(program, *right, frame)?))
            }
            Op::Connective { decisive, operands } => {
                self.connective(program, *decisive, operands, frame)
            }
            Op::Not(input) => Ok(self.truth(program, *input, frame)?.negated()),
            Op::IsNull(input) => {
                Ok(Truth { trues: !self.value(program, *input, frame)?.valid_rows(), nulls: None })
            }
            Op::In { input, constants, others } => {
                self.membership(program, *input, constants.as_deref(), others, frame)
            }
            Op::PerEntry { input, body } => {
                let input = self.value(program, *input, frame)?;
                self.entry_cache(id, body).truth(input)
            }
            Op::Call { kernel, arguments, only_passes_nulls: true } => {
                let arguments = self.arguments(program, arguments, frame)?;
                let validity = ops::joint_validity(&arguments.columns);
                Ok(Truth::where_valid(kernel.select(&arguments)?, validity))
            }
            _ => Ok(Truth::of(&self.value(program, id, frame)?)),
        }
    }

    /// An OR, or an AND as the negated OR of its negated operands.
    fn connective(
        &mut self,
        program: &Program,
        decisive: bool,
        operands: &[NodeId],
        frame: &Frame,
    ) -> Result<Truth> {
        let mut decided = Truth { trues: Mask::filled(frame.rows, false), nulls: None };
        in_any_order(operands.iter().copied(), &mut Mask::filled(frame.rows, true), |id, open| {
            let truth = self.truth_on(program, id, frame, open)?;
            decided.or(if decisive { truth } else { truth.negated() });
            open.subtract(&decided.trues);
            Ok(())
        })?;
        Ok(if decisive { decided } else { decided.negated() })
    }

    fn membership(
        &mut self,
        program: &Program,
        input: NodeId,
        constants: Option<&KeyIndex>,
        others: &[NodeId],
        frame: &Frame,
    ) -> Result<Truth> {
        let input = self.value(program, input, frame)?;
        let found = match constants {
            Some(index) => index.contains(std::slice::from_ref(&input), frame.rows),
            None => Mask::filled(frame.rows, false),
        };
        let mut truth = Truth::where_valid(found, constants.and(input.validity().cloned()));
        for &other in others {
            truth.or(compare(Comparison::Eq, &input, &self.value(program, other, frame)?));
        }
        Ok(truth)
    }
}

fn compare(comparison: Comparison, left: &Vector, right: &Vector) -> Truth {
    let validity = comparison.is_strict().then(|| ops::joint_validity([left, right])).flatten();
    Truth::where_valid(ops::compare(comparison, left, right), validity)
}
