//! Where a plan leaves its rows, and what has become of their order.

use thalweg_plan::physical::JoinKey;

use crate::prelude::*;
use crate::search::CandidateId;

/// A key is a set of columns that are equal in every row.
#[derive(Clone, PartialEq)]
pub enum Distribution {
    Coordinator,
    /// Each worker has all rows.
    Everywhere,
    /// Each row is on some one worker, as it is in those that follow.
    Scattered,
    /// A shuffle's hash of the keys tells which.
    Hashed(Vec<ColumnSet>),
    Bucketed(ColumnSet, Buckets),
}

#[derive(Clone)]
pub struct Placed {
    pub plan: CandidateId,
    pub distribution: Distribution,
    pub order: Order,
}

/// The order that the rows would have in one process. Exchanges lose it, so it is carried as keys,
/// and a sort by those is put off until an operator needs it.
#[derive(Clone, Default)]
pub struct Order {
    pub keys: Vec<SortKey>,
    /// Whether a process may now have its rows in another.
    pub is_lost: bool,
}

impl Distribution {
    pub fn is_spread(&self) -> bool {
        !matches!(self, Distribution::Coordinator | Distribution::Everywhere)
    }

    pub fn keys(&self) -> &[ColumnSet] {
        match self {
            Distribution::Hashed(keys) => keys,
            Distribution::Bucketed(key, _) => std::slice::from_ref(key),
            _ => &[],
        }
    }

    /// Whether rows that agree on `columns` are on the same worker.
    pub fn keeps_together(&self, columns: &ColumnSet) -> bool {
        !self.keys().is_empty() && self.keys().iter().all(|key| key.intersects(columns))
    }

    /// The same, once an inner join has made its keys equal.
    pub fn with_equalities(mut self, equalities: &[JoinKey]) -> Distribution {
        let keys = match &mut self {
            Distribution::Hashed(keys) => &mut keys[..],
            Distribution::Bucketed(key, _) => std::slice::from_mut(key),
            _ => &mut [],
        };
        for key in keys {
            for &JoinKey { probe, build, .. } in equalities {
                if key.contains(probe) || key.contains(build) {
                    key.extend([probe, build]);
                }
            }
        }
        self
    }

    pub fn describe(&self, memo: &Memo) -> String {
        let keys = self.keys().iter().map(|key| memo.names(key)).join(", ");
        match self {
            Distribution::Coordinator => "on the coordinator".into(),
            Distribution::Everywhere => "on every worker".into(),
            Distribution::Scattered => "scattered".into(),
            Distribution::Hashed(_) => format!("hashed by {keys}"),
            Distribution::Bucketed(_, buckets) => format!("in {} buckets of {keys}", buckets.count),
        }
    }
}

impl Order {
    /// What a stable sort by `keys` would make of it.
    pub fn sorted_by(&self, keys: &[SortKey]) -> Order {
        let keys = keys.iter().chain(&self.keys).copied().unique_by(|key| key.column);
        Order { keys: keys.collect(), is_lost: true }
    }

    pub fn lost(&self) -> Order {
        self.sorted_by(&[])
    }
}
