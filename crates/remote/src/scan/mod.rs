//! Runs a query's splits, each on a thread and a connection, and hands their rows to the executor.
//!
//! The threads are not the executor's, since they spend most of their time waiting for the source.

mod phases;
mod queue;
mod sample;
mod splits;
mod worker;

use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;
use thalweg_exec::{Chunk, Interrupt, MorselReader, Pruner, ScanRequest, SourceScan, Split};
use thalweg_plan::{Result, error};
use thalweg_vector::{Batch, Mask, Vector};

pub use self::phases::{Phase, Phases};
use self::queue::Queue;
pub use self::sample::sample;
use self::splits::Splits;
use self::worker::{Job, Report};
use crate::Settings;
use crate::select::{Condition, Select};
use crate::session::Connections;

/// A row's ordinal has its split's number above so many bits.
const ORDINAL_BITS: u32 = 40;

/// What a table needs of its session to be read.
#[derive(Clone)]
pub struct Reader {
    pub connections: Arc<Connections>,
    pub settings: Settings,
    pub threads: usize,
    pub interrupt: Interrupt,
    /// The time that it took to look the table up.
    pub lookup: Phases,
}

/// The statement that a scan sends, before any split's or run-time filter's condition is added.
pub fn preview(select: &Select, columns: &[usize]) -> String {
    let access = Splits::whole(select).access;
    select.statement(&select.sent(columns), access, None).render(select.dialect).describe()
}

/// Has the source drop rows that a join above would. The executor tests the rest again.
pub fn add_runtime_filters(select: &mut Select, pruner: &dyn Pruner, columns: usize) {
    let costs = select.dialect.costs();
    let is_test_cheaper = costs.test_key < costs.send_row + costs.send_value * columns as f64;
    for keys in pruner.join_keys() {
        let term = &select.terms[keys.column];
        let listed = keys.listed.and_then(|values| Condition::among(select.dialect, term, &values));
        let ranged = || Condition::between(select.dialect, term, keys.range?);
        if let Some(condition) =
            listed.or_else(ranged).filter(|it| it.is_indexed || is_test_cheaper)
        {
            select.add_filter(condition);
        }
    }
}

pub fn start(
    reader: &Reader,
    name: &str,
    select: Select,
    request: ScanRequest,
) -> Result<Box<dyn SourceScan>> {
    let (interrupt, mut phases) = (&request.query.interrupt, reader.lookup);
    let mut lease = phases.time(Phase::Connect, || reader.connections.for_reading(interrupt))?;
    let splits =
        phases.time(Phase::Split, || Splits::choose(reader, &select, &mut lease.link(interrupt)));
    let splits = splits.map_err(|error| error.within(&reader.connections.database))?;
    let count = splits.conditions.len();
    let threads = splits.most_threads().min(reader.connections.most_readers()).min(reader.threads);
    let job = Arc::new(Job {
        reader: reader.clone(),
        name: name.into(),
        sent: select.sent(&request.columns),
        select,
        splits,
        is_profiled: request.query.profile,
        queue: Queue::new(count, threads, &request.query),
        stop: Interrupt::default(),
        report: Mutex::new(Report { phases, splits: vec![Split::default(); count] }),
    });
    let (mut scan, mut first) = (Scan { job, workers: Vec::new() }, Some(lease));
    for _ in 0..threads {
        let (job, lease) = (scan.job.clone(), first.take());
        let worker =
            std::thread::Builder::new().name("thalweg-remote".into()).spawn(|| job.work(lease));
        scan.workers.push(worker.map_err(|cause| error!(Io, "cannot start a thread: {cause}"))?);
    }
    Ok(Box::new(scan))
}

struct Scan {
    job: Arc<Job>,
    workers: Vec<JoinHandle<()>>,
}

impl SourceScan for Scan {
    fn morsel_count(&self) -> usize {
        self.job.splits.conditions.len()
    }

    fn open(&self, split: usize) -> Result<Box<dyn MorselReader>> {
        let next_ordinal = (split as i64) << ORDINAL_BITS;
        Ok(Box::new(SplitReader {
            job: self.job.clone(),
            split,
            batch: Batch::default(),
            next_ordinal,
        }))
    }

    fn phases(&self) -> Vec<(&'static str, Duration)> {
        self.job.report.lock().phases.named()
    }

    fn splits(&self) -> Vec<Split> {
        self.job.report.lock().splits.clone()
    }
}

impl Drop for Scan {
    /// Waits until the source has stopped, so that it also does if the program ends next.
    fn drop(&mut self) {
        self.job.stop.raise();
        self.job.queue.wake_writers();
        for worker in self.workers.drain(..) {
            worker.thread().unpark();
            // A worker has reported its own panic.
            let _ = worker.join();
        }
    }
}

struct SplitReader {
    job: Arc<Job>,
    split: usize,
    batch: Batch,
    next_ordinal: i64,
}

impl MorselReader for SplitReader {
    fn poll_chunk(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Chunk>>> {
        let Some(batch) = ready!(self.job.queue.poll(self.split, context))? else {
            return Poll::Ready(Ok(None));
        };
        let chunk =
            Chunk { rows: Mask::filled(batch.rows, true), first_ordinal: self.next_ordinal };
        self.next_ordinal += batch.rows as i64;
        self.batch = batch;
        Poll::Ready(Ok(Some(chunk)))
    }

    fn read(&mut self, column: usize, _wanted: &Mask) -> Result<Vector> {
        column_of(&self.batch, &self.job.sent, column)
    }
}

/// The table's `column`, from a batch of the `held` ones.
fn column_of(batch: &Batch, held: &[usize], column: usize) -> Result<Vector> {
    let position = held.iter().position(|&own| own == column);
    position
        .map(|at| batch.columns[at].clone())
        .ok_or_else(|| error!(Internal, "column {column} was not asked for"))
}
