//! Collects statistics in the background, one table at a time, and keeps a list of such jobs.
//!
//! The thread starts with the first job and ends with the last. Nothing ever waits for it to end.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::{Condvar, Mutex, MutexGuard};
use thalweg_exec::{
    History, MemoryBudget, Origin, QueryContext, Reclaim, SampleMemory, SourceTable, Staleness,
    Statistics, without_panic,
};
use thalweg_plan::{ErrorKind, Result, Table, bail};

use super::is_lasting;
use super::pace::{Activity, Pacer};

/// TUNING: a short process is gone by then, and a burst of changes is over.
const START_DELAY: Duration = Duration::from_millis(250);
/// For a job that gave its memory up to a statement.
const RETRY_DELAY: Duration = Duration::from_secs(30);
const MOST_FINISHED_JOBS: usize = 100;

/// Dropping it stops the work.
pub struct Statistician(Arc<Shared>);

struct Shared {
    memory: Arc<MemoryBudget>,
    samples: Arc<SampleMemory>,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    is_automatic: bool,
    /// The oldest first.
    jobs: VecDeque<Job>,
    last_id: usize,
    worker: Option<ThreadId>,
    is_memory_wanted: bool,
    pacer: Pacer,
    grouped: Vec<Weak<History>>,
}

#[derive(Clone)]
pub struct Job {
    pub id: usize,
    pub table_name: String,
    /// `None` if a statement asked for it.
    pub reason: Option<Staleness>,
    pub status: Status,
    pub created: SystemTime,
    pub started: Option<SystemTime>,
    pub finished: Option<SystemTime>,
    /// The newest version that is known.
    table: Weak<dyn Table>,
    history: Weak<History>,
    due: Instant,
}

#[derive(Clone, PartialEq)]
pub enum Status {
    Pending,
    Running,
    Succeeded { rows: f64 },
    Failed(String),
    Canceled,
}

impl Statistician {
    pub fn new(memory: Arc<MemoryBudget>) -> Statistician {
        let state = Mutex::new(State {
            is_automatic: true,
            jobs: VecDeque::new(),
            last_id: 0,
            worker: None,
            is_memory_wanted: false,
            pacer: Pacer::new(),
            grouped: Vec::new(),
        });
        let samples = SampleMemory::new(memory.clone());
        let shared = Arc::new(Shared { memory, samples, state, changed: Condvar::new() });
        shared.memory.add_cache(Arc::<Shared>::downgrade(&shared));
        Statistician(shared)
    }

    pub fn is_automatic(&self) -> bool {
        self.0.state.lock().is_automatic
    }

    pub fn set_automatic(&self, is_automatic: bool) {
        self.0.state.lock().is_automatic = is_automatic;
        self.0.changed.notify_all();
    }

    pub fn start_statement(&self) -> Activity {
        self.0.state.lock().pacer.start_statement()
    }

    pub fn jobs(&self) -> Vec<Job> {
        self.0.state.lock().jobs.iter().cloned().collect()
    }

    /// Counts the memory of a table that is about to be planned with or has just been changed, and
    /// sees to its statistics.
    pub fn notice(&self, table: &Arc<dyn Table>) {
        let Some(own) = SourceTable::of(&**table) else { return };
        own.count_against(&self.0.samples);
        let Some(reason) = is_lasting(table).then(|| own.staleness()).flatten() else { return };
        let state = &mut *self.0.state.lock();
        let version = Arc::downgrade(table);
        match state.jobs.iter_mut().rev().find(|job| job.is_for(own)) {
            _ if !state.is_automatic => {}
            Some(job) if job.finished.is_none() => job.table = version,
            Some(Job { status: Status::Failed(_), reason: Some(_), table, .. })
                if table.ptr_eq(&version) => {}
            _ => {
                state.add(table, own, Some(reason));
                if state.worker.is_none() {
                    let (shared, builder) = (self.0.clone(), thread::Builder::new());
                    let worker =
                        builder.name("thalweg-statistics".into()).spawn(move || shared.work());
                    state.worker = worker.ok().map(|worker| worker.thread().id());
                }
            }
        }
    }

    /// Lists what a statement does for itself among the jobs.
    pub fn run_now(
        &self,
        table: &Arc<dyn Table>,
        analyze: impl FnOnce() -> Result<Arc<Statistics>>,
    ) -> Result<Arc<Statistics>> {
        let own = super::source_table(table)?;
        own.count_against(&self.0.samples);
        let mut state = self.0.state.lock();
        state.jobs.retain(|job| job.status != Status::Pending || !job.is_for(own));
        let id = state.add(table, own, None).start();
        drop(state);
        let outcome = without_panic(analyze);
        self.0.state.lock().finish(id, Status::of(&outcome));
        outcome
    }

    /// Remembers where named statistics are, so that they can be found by their name alone.
    pub fn note_groups(&self, history: &Arc<History>) {
        let grouped = &mut self.0.state.lock().grouped;
        grouped.retain(|other| other.strong_count() > 0 && other.as_ptr() != Arc::as_ptr(history));
        grouped.push(Arc::downgrade(history));
    }

    pub fn histories_with_groups(&self) -> Vec<Arc<History>> {
        self.0.state.lock().grouped.iter().filter_map(Weak::upgrade).collect()
    }
}

impl Drop for Statistician {
    fn drop(&mut self) {
        self.set_automatic(false);
    }
}

impl Shared {
    fn work(&self) {
        let mut state = self.state.lock();
        loop {
            let is_automatic = state.is_automatic;
            let pending = state.jobs.iter_mut().filter(|job| job.status == Status::Pending);
            let Some(job) = pending.min_by_key(|job| job.due) else { break };
            let (id, due) = (job.id, job.due);
            if is_automatic && due > Instant::now() {
                self.changed.wait_for(&mut state, START_DELAY.min(due - Instant::now()));
                continue;
            }
            job.start();
            let table = job.table.clone();
            state.pacer.resume();
            let outcome =
                MutexGuard::unlocked(&mut state, || without_panic(|| self.analyze(id, table)));
            if std::mem::take(&mut state.is_memory_wanted) && outcome.is_err() {
                let job = state.job(id);
                (job.status, job.due) = (Status::Pending, Instant::now() + RETRY_DELAY);
            } else {
                state.finish(id, Status::of(&outcome));
            }
            self.changed.notify_all();
            self.rest(&mut state);
        }
        state.worker = None;
    }

    fn analyze(&self, id: usize, table: Weak<dyn Table>) -> Result<Arc<Statistics>> {
        let Some(table) = table.upgrade() else { bail!(Interrupted, "the table is gone") };
        let own = super::source_table(&table)?;
        let pace = || {
            let mut state = self.state.lock();
            self.rest(&mut state);
            let is_kept = is_lasting(&table) || state.job(id).is_overtaken(&table);
            let may_go_on = state.is_automatic && !state.is_memory_wanted;
            drop(state);
            if !(may_go_on && is_kept && own.staleness().is_some()) {
                bail!(Interrupted, "the statistics are no longer wanted");
            }
            Ok(())
        };
        pace()?;
        let query = QueryContext { is_background: true, ..QueryContext::new(self.memory.clone()) };
        own.analyze(Origin::Automatic, Arc::new(query), &pace)
    }

    fn rest(&self, state: &mut MutexGuard<State>) {
        let Some(worked) = state.pacer.finished_slice() else { return };
        let start = Instant::now();
        while state.is_automatic
            && !state.is_memory_wanted
            && let Some(left) = state.pacer.rest_after(worked).checked_sub(start.elapsed())
        {
            self.changed.wait_for(state, left.min(START_DELAY));
        }
        state.pacer.resume();
    }
}

/// A job holds memory, and keeps its version of the table alive. No statement is to fail for that.
impl Reclaim for Shared {
    fn reclaim(&self, _: usize) -> usize {
        const LONGEST_STEP: Duration = Duration::from_secs(1);
        let (mut state, before) = (self.state.lock(), self.memory.used());
        let is_running = |job: &Job| job.status == Status::Running && job.reason.is_some();
        if state.worker != Some(thread::current().id()) && state.jobs.iter().any(is_running) {
            state.is_memory_wanted = true;
            self.changed.notify_all();
            self.changed.wait_while_for(&mut state, |state| state.is_memory_wanted, LONGEST_STEP);
        }
        before.saturating_sub(self.memory.used())
    }
}

impl State {
    fn add(
        &mut self,
        table: &Arc<dyn Table>,
        own: &SourceTable,
        reason: Option<Staleness>,
    ) -> &mut Job {
        self.last_id += 1;
        self.jobs.push_back(Job {
            id: self.last_id,
            table_name: table.schema().name.clone(),
            reason,
            status: Status::Pending,
            created: SystemTime::now(),
            started: None,
            finished: None,
            table: Arc::downgrade(table),
            history: Arc::downgrade(own.history()),
            due: Instant::now() + START_DELAY,
        });
        self.job(self.last_id)
    }

    fn job(&mut self, id: usize) -> &mut Job {
        let at = self.jobs.partition_point(|job| job.id < id);
        &mut self.jobs[at]
    }

    fn finish(&mut self, id: usize, status: Status) {
        let job = self.job(id);
        (job.status, job.finished) = (status, Some(SystemTime::now()));
        let is_finished = |job: &Job| job.finished.is_some();
        if self.jobs.iter().filter(|job| is_finished(job)).count() > MOST_FINISHED_JOBS
            && let Some(oldest) = self.jobs.iter().position(is_finished)
        {
            self.jobs.remove(oldest);
        }
    }
}

impl Job {
    fn start(&mut self) -> usize {
        (self.status, self.started) = (Status::Running, Some(SystemTime::now()));
        self.id
    }

    fn is_for(&self, table: &SourceTable) -> bool {
        self.history.as_ptr() == Arc::as_ptr(table.history())
    }

    /// Whether the table lives on in a later version, which can use the statistics of `analyzed`.
    fn is_overtaken(&self, analyzed: &Arc<dyn Table>) -> bool {
        self.table.strong_count() > 0 && !self.table.ptr_eq(&Arc::downgrade(analyzed))
    }
}

impl Status {
    fn of(outcome: &Result<Arc<Statistics>>) -> Status {
        match outcome {
            Ok(statistics) => Status::Succeeded { rows: statistics.rows },
            Err(error) if error.kind() == ErrorKind::Interrupted => Status::Canceled,
            Err(error) => Status::Failed(error.message().into()),
        }
    }
}
