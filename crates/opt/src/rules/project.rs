//! Helpers for merging, inlining and moving projections.

use crate::prelude::*;

/// The size up to which an expression may be copied to where it is read. Without a limit, a chain
/// of projections that each read a column twice would double in size at each step.
const LARGEST_INLINED: u32 = 64;

impl Memo<'_> {
    pub fn computes_volatile(&self, computed: &[Computed]) -> bool {
        computed.iter().any(|&(_, value)| self.scalars.is_volatile(value))
    }

    /// Whether the `computed` columns that `scalars` read can be replaced by their expressions.
    pub fn can_inline(&self, scalars: &[ScalarId], computed: &[Computed]) -> bool {
        let is_large = |scalar: ScalarId| self.scalars.size(scalar) > LARGEST_INLINED;
        scalars.iter().all(|&scalar| {
            let mut read = computed
                .iter()
                .filter(|(column, _)| self.scalars.columns(scalar).contains(*column));
            read.all(|&(_, value)| {
                let is_costly =
                    self.scalars.is_volatile(value) || is_large(value) || is_large(scalar);
                self.is_free(value) || !is_costly
            })
        })
    }

    fn is_free(&self, value: ScalarId) -> bool {
        matches!(self[value], Scalar::Column(_) | Scalar::Literal(_))
    }

    /// Whether those of `computed` that are among `read` cost nothing to compute again.
    fn are_free(&self, computed: &[Computed], read: &ColumnSet) -> bool {
        computed.iter().all(|&(column, value)| !read.contains(column) || self.is_free(value))
    }

    pub fn reads_only_cheap(&self, upper: &[Computed], lower: &[Computed]) -> bool {
        self.are_free(lower, &self.columns_in(&upper.iter().map(|(_, value)| *value).collect_vec()))
    }

    pub fn merge_computed(&mut self, lower: &[Computed], upper: &[Computed]) -> Vec<Computed> {
        let upper = upper.iter().map(|&(column, value)| (column, self.substitute(value, lower)));
        lower.iter().copied().chain(upper).collect()
    }

    /// Whether a projection should move above a join with the condition `on`. It should if it
    /// separates that join from others, or only renames columns.
    pub fn is_worth_pulling_up(
        &self,
        input: RelId,
        computed: &[Computed],
        on: &[ScalarId],
    ) -> bool {
        let below = if let Rel::Filter { input, .. } = self[input] { input } else { input };
        let only_renames = computed.iter().all(|&(_, value)| self.is_free(value));
        (only_renames || matches!(self[below], Rel::Join { .. }))
            && !self.computes_volatile(computed)
            && self.are_free(computed, &self.columns_in(on))
    }

    /// Whether `computed` gives NULLs, and no error, for a row in which `input` is all NULL.
    pub fn stay_null_when_padded(&self, computed: &[Computed], input: RelId) -> bool {
        computed.iter().all(|&(_, value)| {
            let is_harmless = self.is_safe(value) || self.is_bound(value, input);
            is_harmless
                && !self.scalars.is_volatile(value)
                && self.is_null_with(value, self.output(input))
        })
    }

    pub fn assign(&self, columns: &[ColumnId], values: &[ScalarId]) -> Vec<Computed> {
        columns.iter().copied().zip(values.iter().copied()).collect()
    }
}
