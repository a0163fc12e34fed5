//! Runs the stages of a plan on other processes.
//!
//! At a gather, the coordinator cuts the plan into `stages`, deals out their files (`dealing`), and
//! has a [`Cluster`] start each stage as a `task` on every worker. A task's `outbox` turns its rows
//! into `frame`s for the stage above, whose `inbox` turns them back. The cluster only carries
//! frames, and never looks into one.
//!
//! Each sender ends with a count of its frames, and an inbox ends only when it has all those counts
//! and they add up. However a transport fails, no result is short.

mod dealing;
mod frame;
mod inbox;
mod outbox;
mod stages;
mod task;

use std::fmt::Debug;
use std::ops::Range;
use std::sync::atomic::AtomicBool;

pub use dealing::Stripes;
pub(crate) use frame::encode_rows;
use futures_lite::stream::Boxed;
pub(crate) use inbox::Inbox;
pub use outbox::Outflow;
pub(crate) use outbox::{Outbox, Queue, Routing, Sent};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
pub(crate) use stages::{Cutter, KnownKeys};
pub use task::start_task;
use thalweg_plan::{DataType, Locality, Portability, Result, Value};
use thalweg_vector::{Buffer, Vector, ops};

use crate::{Interrupt, Pruner, TaskReport};

/// The workers of a database, and the way to them.
pub trait Cluster: Debug + Send + Sync {
    /// How many workers it was given.
    fn size(&self) -> usize;

    /// Those that answered when last asked, always in the same order.
    fn members(&self) -> Vec<Member>;

    /// Asks every worker now, and returns the addresses of those that do not answer.
    fn roll_call(&self, interrupt: &Interrupt) -> Result<Vec<String>>;

    /// Starts `stage` and those under it on `members`, and returns the frames that it sends here.
    fn launch(&self, members: &[Member], stage: Stage) -> Result<Frames>;
}

#[derive(Clone, Debug)]
pub struct Member {
    pub address: String,
    pub locality: Locality,
}

pub struct Stage {
    /// For each worker, what to give to [`start_task`].
    pub tasks: Vec<Buffer>,
    /// The stages that send frames to this one.
    pub inputs: Vec<Stage>,
}

/// All that one stage sends to one process. An error is the transport's, since those of a query
/// travel as frames. Dropping it stops the senders.
pub type Frames = Boxed<Result<Buffer>>;

/// A source whose files other processes can read too.
pub trait Portable {
    fn portability(&self) -> Portability;

    fn files_total(&self) -> usize;

    /// The parts that `pruner` does not rule out, in order. The files come first.
    fn parts(&self, pruner: &dyn Pruner) -> Vec<Part>;

    /// All that another process needs to read these parts, with their bounds on `bounded` columns.
    /// It will not look for a newer version, and so all workers read the same.
    fn describe(&self, parts: &[usize], bounded: &[usize]) -> Result<Recipe>;
}

/// A file of a table, or some rows that are in none. Any process cuts it into the same chunks.
#[derive(Clone, Debug)]
pub struct Part {
    pub number: usize,
    pub path: String,
    pub ordinals: Range<i64>,
    pub locality: Locality,
    /// Meaningful if the table has [`Portability::buckets`].
    pub bucket: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recipe {
    /// Says whose code can read `text`.
    pub format: String,
    pub text: String,
}

impl Recipe {
    pub fn new(format: &str, content: &impl Serialize) -> Result<Recipe> {
        Ok(Recipe { format: format.into(), text: frame::to_json(content)? })
    }

    pub fn content<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        frame::from_json(self.text.as_bytes())
    }
}

/// Processes can share a query only if they have the same. Shuffles need their hashes to agree,
/// which another kind of processor may prevent.
pub fn build_signature() -> String {
    let probe = Value::text("a text that is too long to be held in a view");
    let hash = ops::hash(&Vector::constant(&DataType::Varchar, &probe, 1))[0];
    format!("{} ({hash:016x})", env!("CARGO_PKG_VERSION"))
}

/// What the stages of one run of a query share.
#[derive(Default)]
pub(crate) struct Exchanges {
    /// Set once a transport has failed, here or on a worker. Another run may then succeed.
    pub is_disrupted: AtomicBool,
    /// Set once a stage below has passed on its error.
    pub has_failed_input: AtomicBool,
    /// Of the tasks that have ended under this process's inboxes.
    pub reports: Mutex<Vec<TaskReport>>,
}
