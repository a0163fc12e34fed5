//! What the connections to one database share.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use rayon::prelude::*;
use thalweg_exec::{
    Cluster, Executor, Interrupt, MemoryBudget, QueryContext, Replanner, Reservation, Source,
    SourceTable,
};
use thalweg_files::Files;
use thalweg_functions::Registry;
use thalweg_plan::{Evaluator, Result, ScalarId, Scalars, Table, Value};

use crate::attached::Attachments;
use crate::catalog::{Objects, Snapshot};
use crate::plan_cache::PlanCache;
use crate::settings;
use crate::statistics::{Activity, Statistician};
use crate::workers::Workers;

pub struct Engine {
    pub committed: Mutex<Objects>,
    pub attachments: Arc<Attachments>,
    pub memory: Arc<MemoryBudget>,
    pub files: Files,
    pub remote: Arc<RwLock<thalweg_remote::Settings>>,
    pub functions: Registry,
    pub plans: Arc<PlanCache>,
    pub statistician: Statistician,
    pub(crate) workers: RwLock<Workers>,
    /// A running statement keeps the pool that it started on.
    executor: RwLock<Executor>,
}

/// The threads and memory that one statement works with.
#[derive(Clone)]
pub struct Workspace {
    executor: Executor,
    memory: Arc<MemoryBudget>,
    interrupt: Interrupt,
    replanner: Option<Arc<dyn Replanner>>,
    cluster: Option<Arc<dyn Cluster>>,
    _activity: Activity,
}

impl Engine {
    pub fn new() -> Engine {
        let memory = MemoryBudget::new(settings::default_memory_limit());
        Engine {
            committed: Mutex::new(Snapshot::initial_objects()),
            attachments: Arc::default(),
            remote: Arc::default(),
            workers: RwLock::default(),
            files: Files::new(memory.clone()),
            functions: Registry,
            plans: PlanCache::new(memory.clone()),
            statistician: Statistician::new(memory.clone()),
            executor: RwLock::new(Executor::new(settings::default_threads())),
            memory,
        }
    }

    pub fn executor(&self) -> Executor {
        self.executor.read().clone()
    }

    pub fn threads(&self) -> usize {
        self.executor.read().threads()
    }

    pub fn set_threads(&self, threads: usize) {
        *self.executor.write() = Executor::new(threads);
    }

    pub fn workspace(&self, interrupt: Interrupt) -> Workspace {
        Workspace {
            executor: self.executor(),
            memory: self.memory.clone(),
            interrupt,
            replanner: None,
            cluster: self.workers.read().cluster.clone(),
            _activity: self.statistician.start_statement(),
        }
    }
}

impl Workspace {
    /// Lets its queries be planned again while they run.
    pub fn replanning(self, replanner: impl Replanner + 'static) -> Workspace {
        Workspace { replanner: Some(Arc::new(replanner)), ..self }
    }

    pub fn executor(&self) -> &Executor {
        &self.executor
    }

    pub fn threads(&self) -> usize {
        self.executor.threads()
    }

    pub fn workers(&self) -> usize {
        self.cluster.as_ref().map_or(0, |cluster| cluster.size())
    }

    pub fn memory_limit(&self) -> usize {
        self.memory.limit()
    }

    pub fn query_context(&self, profile: bool) -> Arc<QueryContext> {
        let interrupt = self.interrupt.clone();
        let memory = if profile { self.memory.share() } else { self.memory.clone() };
        let (replanner, cluster) = (self.replanner.clone(), self.cluster.clone());
        Arc::new(QueryContext {
            interrupt,
            profile,
            replanner,
            cluster,
            ..QueryContext::new(memory)
        })
    }

    pub fn table(&self, source: Arc<dyn Source>) -> Arc<dyn Table> {
        SourceTable::new(source)
    }

    pub fn reserve(&self, bytes: usize) -> Result<Reservation> {
        let mut reservation = self.memory.reservation("a table");
        reservation.grow(bytes)?;
        Ok(reservation)
    }

    /// Waits for work that cannot be interrupted, and on an interrupt leaves it to end unheeded.
    pub fn wait_for(&self, work: fn()) -> Result<()> {
        let worker = std::thread::spawn(work);
        while !worker.is_finished() {
            self.interrupt.check()?;
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(())
    }

    /// Works on the items in parallel, and returns the results in their order.
    pub fn map<T: Send, U: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(T) -> Result<U> + Sync,
    ) -> Result<Vec<U>> {
        let step = |item| self.interrupt.check().and_then(|()| work(item));
        match items.len() {
            0 | 1 => items.into_iter().map(step).collect(),
            _ => self.executor().install(|| items.into_par_iter().map(step).collect()),
        }
    }

    pub fn sort<T: Ord + Send>(&self, items: &mut [T]) {
        const LEAST_TO_SHARE: usize = 64 * 1024;
        match items.len() {
            ..LEAST_TO_SHARE => items.sort_unstable(),
            _ => self.executor().install(|| items.par_sort_unstable()),
        }
    }
}

impl Evaluator for Workspace {
    fn evaluate(&self, scalars: &Scalars, constant: ScalarId) -> Result<Value> {
        self.query_context(false).evaluate(scalars, constant)
    }
}

impl thalweg_opt::Interruptible for Workspace {
    fn check(&self) -> Result<()> {
        self.interrupt.check()
    }
}
