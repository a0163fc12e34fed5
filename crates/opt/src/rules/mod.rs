//! The rules in `rules/*.opt`, compiled, and the helpers that they call.
//!
//! A helper that a pattern calls takes `&self` and a replacement's may take `&mut self`. Each takes
//! its arguments as [`View`] shows them.

mod aggregate;
mod boolean;
mod comparison;
mod constants;
mod eager_aggregation;
mod extremes;
mod filter;
mod join;
mod join_elimination;
mod limit;
mod project;
mod reduction;
mod rereading;
mod sums;
mod window;

pub use constants::DATE_PARTS;
pub use generated::RULES;
use join_elimination::Link;

use crate::prelude::*;

pub struct Rule {
    pub name: &'static str,
    /// The file or folder that holds it.
    pub set: &'static str,
    pub summary: &'static str,
}

#[allow(clippy::all, unused_variables, unused_mut, irrefutable_let_patterns)]
mod generated {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/rules.rs"));
}

/// How a helper receives a value: small ones by copy, lists as slices, and the rest by reference.
trait View {
    type As<'a>
    where
        Self: 'a;

    fn view(&self) -> Self::As<'_>;
}

macro_rules! view {
    (copy: $($ty:ty),*; borrow: $($borrowed:ty),*) => {
        $(impl View for $ty {
            type As<'a> = $ty;

            fn view(&self) -> $ty {
                *self
            }
        })*
        $(impl View for $borrowed {
            type As<'a> = &'a $borrowed;

            fn view(&self) -> &$borrowed {
                self
            }
        })*
    };
}

view! {
    copy: RelId, ScalarId, ColumnId, JoinKind, Comparison, bool, i128, u64, Option<u64>,
        (ScalarId, i128);
    borrow: Rel, Scalar, ColumnSet, DataType, Function, Grouping, Value, Aggregation, Link, std::ops::Range<Value>
}

impl<T> View for Vec<T> {
    type As<'a>
        = &'a [T]
    where
        T: 'a;

    fn view(&self) -> &[T] {
        self
    }
}

impl Memo<'_> {
    /// Whether an alternative plan over `input` could save more time than it takes to find.
    pub fn is_large(&self, input: RelId) -> bool {
        /// TUNING: an operator over this many rows takes about as long as planning it again.
        const LEAST_ROWS: f64 = 10_000.0;
        !self.contains(input, Contains::VOLATILE)
            && (self.rows(input) > LEAST_ROWS || self.ignores_sizes())
    }

    /// Random costs are for testing, and so must reach every alternative on small tables too.
    pub fn ignores_sizes(&self) -> bool {
        self.context.options.cost_seed.is_some()
    }

    pub fn concat(&self, first: &[ScalarId], second: &[ScalarId]) -> Vec<ScalarId> {
        [first, second].concat()
    }

    pub fn without(&self, all: &[ScalarId], removed: &[ScalarId]) -> Vec<ScalarId> {
        all.iter().copied().filter(|scalar| !removed.contains(scalar)).collect()
    }

    pub fn can_fail(&self, scalar: ScalarId) -> bool {
        self.scalars.can_fail(scalar)
    }

    /// Whether evaluating `scalar` on more rows, or on fewer, goes unnoticed.
    pub fn is_safe(&self, scalar: ScalarId) -> bool {
        !self.can_fail(scalar) && !self.scalars.is_volatile(scalar)
    }

    pub fn all_safe(&self, scalars: &[ScalarId]) -> bool {
        scalars.iter().all(|&scalar| self.is_safe(scalar))
    }

    pub fn any_volatile(&self, scalars: &[ScalarId]) -> bool {
        scalars.iter().any(|&scalar| self.scalars.is_volatile(scalar))
    }

    /// Whether `scalar` reads only columns that `rel` returns.
    pub fn is_bound(&self, scalar: ScalarId, rel: RelId) -> bool {
        self.scalars.columns(scalar).is_subset(self.output(rel))
    }

    pub fn all_bound(&self, scalars: &[ScalarId], rel: RelId) -> bool {
        scalars.iter().all(|&scalar| self.is_bound(scalar, rel))
    }

    /// Whether `scalar` reads a column that `rel` returns.
    pub fn reads(&self, scalar: ScalarId, rel: RelId) -> bool {
        self.scalars.columns(scalar).intersects(self.output(rel))
    }

    pub fn any_reads(&self, scalars: &[ScalarId], rel: RelId) -> bool {
        scalars.iter().any(|&scalar| self.reads(scalar, rel))
    }

    /// Whether values of these columns that are equal are identical too.
    pub fn are_exact(&self, columns: &ColumnSet) -> bool {
        columns.iter().all(|column| self.scalars[column].ty.equal_means_identical())
    }
}

/// The items, unless there are none.
fn non_empty<T>(items: impl Iterator<Item = T>) -> Option<Vec<T>> {
    Some(items.collect_vec()).filter(|items| !items.is_empty())
}
