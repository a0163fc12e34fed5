//! What is proved of a group's rows. Rewrites rest on these, and never on estimates.
//!
//! The properties of a correlated relation hold for each value of its outer columns.

mod dependencies;
mod derive_dependencies;
mod nulls;
mod ranges;

use std::ops::{BitOr, BitOrAssign};

pub use dependencies::Dependencies;
pub use ranges::Range;

use crate::prelude::*;

/// The properties that are cheap enough to derive for every group.
pub struct Properties {
    pub output: ColumnSet,
    pub outer: ColumnSet,
    pub not_null: ColumnSet,
    pub min_rows: u64,
    /// `u64::MAX` if there is no bound.
    pub max_rows: u64,
    contains: Contains,
}

/// Kinds of operator that occur in a tree, so that a pass can skip the trees without its own.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Contains(u16);

impl Contains {
    pub const ANYTHING: Contains = Contains(1);
    pub const JOIN: Contains = Contains(1 << 1);
    pub const OUTER_JOIN: Contains = Contains(1 << 2);
    pub const LATERAL_JOIN: Contains = Contains(1 << 3);
    pub const AGGREGATE: Contains = Contains(1 << 4);
    pub const WITH: Contains = Contains(1 << 5);
    pub const CTE_SCAN: Contains = Contains(1 << 6);
    pub const VOLATILE: Contains = Contains(1 << 7);
}

impl BitOr for Contains {
    type Output = Contains;

    fn bitor(self, other: Contains) -> Contains {
        Contains(self.0 | other.0)
    }
}

impl BitOrAssign for Contains {
    fn bitor_assign(&mut self, other: Contains) {
        *self = *self | other;
    }
}

impl Memo<'_> {
    pub fn derive_properties(&self, rel: &Rel) -> Properties {
        let output = rel.output_columns(|input| self.output(input));
        let inputs = rel.inputs();
        let mut outer = rel.columns_read(&self.scalars);
        let mut contains = self.own_kind(rel);
        for &input in &inputs {
            outer.union_with(&self.properties(input).outer);
            contains |= self.properties(input).contains;
        }
        inputs.iter().for_each(|&input| outer.subtract(self.output(input)));
        let mut not_null = self.derive_not_null(rel);
        not_null.intersect_with(&output);
        let (min_rows, max_rows) = self.derive_row_bounds(rel);
        Properties { output, outer, not_null, min_rows, max_rows, contains }
    }

    /// Whether the tree of `rel` has any of the `wanted` kinds.
    pub fn contains(&self, rel: RelId, wanted: Contains) -> bool {
        self.properties(rel).contains.0 & wanted.0 != 0
    }

    pub fn is_lateral(&self, left: RelId, right: RelId) -> bool {
        self.properties(right).outer.intersects(self.output(left))
    }

    fn own_kind(&self, rel: &Rel) -> Contains {
        let mut kind = Contains::ANYTHING;
        match rel {
            Rel::Join { kind: join, left, right, .. } => {
                kind |= Contains::JOIN;
                if matches!(join, JoinKind::Left | JoinKind::Full) {
                    kind |= Contains::OUTER_JOIN;
                }
                if self.is_lateral(*left, *right) {
                    kind |= Contains::LATERAL_JOIN;
                }
            }
            Rel::AsOfJoin { .. } => kind |= Contains::JOIN,
            Rel::Aggregate { .. } | Rel::Window { .. } => kind |= Contains::AGGREGATE,
            Rel::With { .. } | Rel::Recursive { .. } => kind |= Contains::WITH,
            Rel::Scan { source: ScanSource::Cte(_), .. } => kind |= Contains::CTE_SCAN,
            _ => {}
        }
        if self.any_volatile(&rel.scalars()) {
            kind |= Contains::VOLATILE;
        }
        kind
    }

    pub fn derive_row_bounds(&self, rel: &Rel) -> (u64, u64) {
        const UNKNOWN: (u64, u64) = (0, u64::MAX);
        let of =
            |input: &RelId| (self.properties(*input).min_rows, self.properties(*input).max_rows);
        match rel {
            Rel::Scan { source: ScanSource::Table(table), .. } => {
                self.table(*table).row_count().map_or(UNKNOWN, |rows| (rows, rows))
            }
            Rel::Scan { source: ScanSource::Cte(cte), .. } if !self.cte(*cte).is_recursive => {
                (0, of(&self.cte(*cte).definition).1)
            }
            Rel::Values { rows, .. } => (rows.len() as u64, rows.len() as u64),
            Rel::Filter { predicates, .. } if self.is_contradiction(predicates) => (0, 0),
            Rel::Filter { input, .. } => (0, of(input).1),
            Rel::Project { input, .. }
            | Rel::Window { input, .. }
            | Rel::Sort { input, .. }
            | Rel::With { body: input, .. }
            | Rel::AsOfJoin { left: input, outer: true, .. } => of(input),
            Rel::AsOfJoin { left, .. } => (0, of(left).1),
            Rel::Join { kind, left, right, on } => {
                let right = if self.is_contradiction(on) { (0, 0) } else { of(right) };
                join_row_bounds(*kind, of(left), right, on.is_empty())
            }
            Rel::Aggregate { grouping: Grouping::Global, .. } => (1, 1),
            Rel::Aggregate { input, grouping: Grouping::By(keys), .. } => {
                let (least, most) = of(input);
                (least.min(1), if keys.is_empty() { most.min(1) } else { most })
            }
            Rel::Limit { input, limit, offset } => {
                let cut = |rows: u64| rows.saturating_sub(*offset).min(limit.unwrap_or(u64::MAX));
                let (least, most) = of(input);
                (cut(least), if most == u64::MAX { limit.unwrap_or(most) } else { cut(most) })
            }
            Rel::SetOp { inputs, .. } => inputs.iter().fold((0, 0), |(least, most), (input, _)| {
                (least.saturating_add(of(input).0), most.saturating_add(of(input).1))
            }),
            Rel::Unnest { input, .. } | Rel::Recursive { initial: (input, _), .. }
                if of(input).1 == 0 =>
            {
                (0, 0)
            }
            _ => UNKNOWN,
        }
    }
}

fn join_row_bounds(
    kind: JoinKind,
    left: (u64, u64),
    right: (u64, u64),
    is_cross: bool,
) -> (u64, u64) {
    let least_matches = if is_cross { right.0 } else { 0 };
    match kind {
        JoinKind::Inner => (left.0.saturating_mul(least_matches), left.1.saturating_mul(right.1)),
        JoinKind::Left => (left.0, left.1.saturating_mul(right.1.max(1))),
        JoinKind::Full => (left.0, u64::MAX),
        JoinKind::Semi => (0, if right.1 == 0 { 0 } else { left.1 }),
        JoinKind::Anti => (0, if least_matches > 0 { 0 } else { left.1 }),
        JoinKind::Single | JoinKind::Mark { .. } => left,
    }
}
