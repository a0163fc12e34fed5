//! How a plan's rows are divided among workers, and how they move.

use serde::{Deserialize, Serialize};

use crate::{ColumnId, Locality, Value};

/// Moves rows between processes, and so ends a stage. The coordinator runs the root of a plan, and
/// every worker runs each stage that lies under a [`Gather`](Exchange::Gather).
///
/// Only an upload keeps the order of its rows. A plan gives the same rows if one process runs all
/// of it, with each exchange left out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Exchange {
    /// From the workers to the coordinator.
    Gather,
    /// From the coordinator to every worker.
    Upload,
    /// From each worker to every worker.
    Broadcast,
    Shuffle(Shuffle),
}

/// Sends rows with equal keys to the same worker.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shuffle {
    pub keys: Vec<ColumnId>,
    /// Values of the only key that would overload one worker. A join salts them: its probe rows
    /// stay on the worker that has them, and its build rows go to all.
    pub hot: Vec<Value>,
    /// Whether this is that build side.
    pub copies_hot: bool,
}

/// What one worker reads of a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Share {
    #[default]
    All,
    /// Some of its files, and stripes of the large ones.
    Files,
    /// Some of its [`Buckets`], which are the same for every table that has such buckets.
    Buckets,
}

/// What planning must know of a table whose files other processes can read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Portability {
    /// Whether any file has a locality.
    pub is_placed: bool,
    /// Set if each file holds one bucket of this column.
    pub buckets: Option<(usize, Buckets)>,
}

/// A division of values by a hash, which is not that of a [`Shuffle`]. Two tables with equal
/// buckets have equal values in the same one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Buckets {
    pub count: u32,
    /// The source's name for the type that was hashed.
    pub hashed_as: String,
    /// Where all the files are.
    pub locality: Locality,
}
