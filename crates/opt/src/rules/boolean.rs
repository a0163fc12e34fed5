//! Helpers for AND, OR and NOT.

use super::non_empty;
use crate::prelude::*;

impl Memo<'_> {
    /// The simplest operands that an AND or an OR can have, if it does not have them yet.
    pub fn flattened_operands(&self, node: &Scalar) -> Option<Vec<ScalarId>> {
        let (operands, decisive) = match node {
            Scalar::And(operands) => (operands, Value::FALSE),
            Scalar::Or(operands) => (operands, Value::TRUE),
            _ => return None,
        };
        let mut flat = Vec::with_capacity(operands.len());
        for &operand in operands {
            match (node, &self[operand]) {
                (Scalar::And(_), Scalar::And(inner)) | (Scalar::Or(_), Scalar::Or(inner)) => {
                    flat.extend(inner);
                }
                (_, Scalar::Literal(value)) if *value == decisive => return Some(vec![operand]),
                (_, Scalar::Literal(value)) if !value.is_null() => {}
                _ => flat.push(operand),
            }
        }
        let flat = flat.into_iter().unique().collect_vec();
        (flat != *operands || flat.len() < 2).then_some(flat)
    }

    pub fn negate_each(&mut self, operands: &[ScalarId]) -> Vec<ScalarId> {
        operands.iter().map(|&operand| self.not(operand)).collect()
    }

    /// The operands of an AND, or else the expression itself.
    pub fn conjuncts<'a>(&'a self, scalar: &'a ScalarId) -> &'a [ScalarId] {
        if let Scalar::And(operands) = &self[*scalar] {
            operands
        } else {
            std::slice::from_ref(scalar)
        }
    }

    pub fn common_conjuncts(&self, branches: &[ScalarId]) -> Option<Vec<ScalarId>> {
        let (first, rest) = branches.split_first()?;
        non_empty(self.conjuncts(first).iter().copied().filter(|&conjunct| {
            !self.scalars.is_volatile(conjunct)
                && !self.is_literal(conjunct)
                && rest.iter().all(|branch| self.conjuncts(branch).contains(&conjunct))
        }))
    }

    pub fn without_conjuncts(
        &mut self,
        branches: &[ScalarId],
        removed: &[ScalarId],
    ) -> Vec<ScalarId> {
        let strip = |branch| self.and(self.without(self.conjuncts(branch), removed));
        branches.iter().map(strip).collect()
    }

    /// The parts of `tested = literal` or `tested IN (literals)`.
    pub fn as_membership(&self, scalar: ScalarId) -> Option<(ScalarId, &[ScalarId])> {
        let (tested, list) = match &self[scalar] {
            Scalar::Compare(Comparison::Eq, tested, item) => (*tested, std::slice::from_ref(item)),
            Scalar::In(tested, list) => (*tested, &list[..]),
            _ => return None,
        };
        let is_plain = !self.scalars.is_volatile(tested);
        (is_plain && list.iter().all(|&item| self.is_literal(item))).then_some((tested, list))
    }

    /// An expression that several branches compare with literals.
    pub fn repeatedly_tested(&self, branches: &[ScalarId]) -> Option<ScalarId> {
        branches
            .iter()
            .filter_map(|&branch| Some(self.as_membership(branch)?.0))
            .duplicates()
            .next()
    }

    pub fn merge_tests_of(&mut self, tested: ScalarId, branches: &[ScalarId]) -> Vec<ScalarId> {
        let (mut list, mut others) = (Vec::new(), Vec::new());
        for &branch in branches {
            match self.as_membership(branch) {
                Some((input, items)) if input == tested => list.extend(items),
                _ => others.push(branch),
            }
        }
        others.insert(0, self.in_list(tested, &list.into_iter().unique().collect_vec()));
        others
    }

    /// Whether a simpler predicate passes the same rows of `inputs`.
    pub fn has_simpler_truth(&self, predicate: ScalarId, inputs: &[RelId]) -> bool {
        match &self[predicate] {
            Scalar::Or(branches) => branches.iter().any(|&branch| self.is_literal(branch)),
            Scalar::Compare(Comparison::Same, a, b) => {
                self.is_never_null_over(*a, inputs) || self.is_never_null_over(*b, inputs)
            }
            Scalar::Not(input) => {
                matches!(self[*input], Scalar::IsNull(tested) if self.is_never_null_over(tested, inputs))
            }
            _ => false,
        }
    }

    pub fn simplify_truths(&mut self, predicates: &[ScalarId], inputs: &[RelId]) -> Vec<ScalarId> {
        let simplify = |&predicate: &ScalarId| match self[predicate].clone() {
            _ if !self.has_simpler_truth(predicate, inputs) => predicate,
            Scalar::Or(mut branches) => {
                branches.retain(|&branch| self.is_true(branch) || !self.is_literal(branch));
                if branches.iter().any(|&b| self.is_true(b)) {
                    self.and(Vec::new())
                } else {
                    self.or(branches)
                }
            }
            Scalar::Compare(_, a, b) => self.compare(Comparison::Eq, a, b),
            _ => self.scalars.boolean(true),
        };
        predicates.iter().map(simplify).collect()
    }

    /// Whether `scalar` has a value for any combination of rows of `inputs`.
    pub fn is_never_null_over(&self, scalar: ScalarId, inputs: &[RelId]) -> bool {
        let mut not_null = ColumnSet::new();
        inputs.iter().for_each(|&input| not_null.union_with(self.not_null(input)));
        self.is_never_null(scalar, &not_null)
    }
}
