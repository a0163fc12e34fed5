//! From the nodes of a plan to pipelines, running on the way each stage that a node must wait for.

mod aggregate;
mod cte;
mod exchange;
mod join;
mod limit;
mod replan;
mod rows;
mod scan;
mod shortlist;
mod sort;
mod spilling;
mod top_n;
mod unnest;
mod window;

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use thalweg_plan::physical::{FilterId, NodeId, Operator, Plan};
use thalweg_plan::{ColumnId, CteId, DataType, Result, with_stack};
use thalweg_vector::{BATCH_ROWS, Batch};

use self::join::NumberedRows;
pub use self::replan::Replanner;
use crate::exchange::{Exchanges, KnownKeys, Stripes};
use crate::executor::wait;
use crate::keys::{Cutoff, KeyFilter};
use crate::layout::Layout;
use crate::pipeline::{Feed, Pipeline, Sink, Stream, computed_feed, drive};
use crate::profile::{Meter, Profiler};
use crate::{Cluster, Executor, Interrupt, Profile, QueryContext, Reservation, Source};

/// A query between its stages: the plan, and what the finished stages have left for later ones.
#[derive(Clone)]
pub struct Stages {
    executor: Executor,
    plan: Arc<Plan>,
    query: Arc<QueryContext>,
    profiler: Profiler,
    filters: HashMap<FilterId, Arc<KeyFilter>>,
    /// For a scan, a column of it and the cutoff of a top-N above.
    cutoffs: HashMap<NodeId, (ColumnId, Arc<Cutoff>)>,
    ctes: HashMap<CteId, Arc<dyn Source>>,
    /// The build sides of groupjoins, by the column that numbers their rows.
    numbered: HashMap<ColumnId, NumberedRows>,
    /// The finished build sides of the joins whose probe sides are being set up.
    built: Vec<(NodeId, Batch)>,
    revised: Option<Arc<Plan>>,
    /// The rows that exchanges have been given to return.
    arrivals: HashMap<NodeId, Arc<dyn Feed>>,
    known_keys: KnownKeys,
    /// On a worker, what it reads of each table.
    stripes: Vec<Arc<Stripes>>,
    exchanges: Arc<Exchanges>,
}

impl Stages {
    pub fn new(executor: Executor, plan: Arc<Plan>, query: Arc<QueryContext>) -> Stages {
        let profiler = Profiler::new(query.profile, plan.nodes.len());
        let (filters, cutoffs, ctes, numbered, built, revised) = Default::default();
        let (arrivals, known_keys, stripes, exchanges) = Default::default();
        Stages {
            executor,
            plan,
            query,
            profiler,
            filters,
            cutoffs,
            ctes,
            numbered,
            built,
            revised,
            arrivals,
            known_keys,
            stripes,
            exchanges,
        }
    }

    /// Runs every stage but the last, and starts that one.
    pub fn result(&mut self) -> Result<Stream> {
        let columns: Vec<ColumnId> = self.plan.output.iter().map(|(_, column)| *column).collect();
        let pipeline = self.pipeline_of(self.plan.root, &columns)?;
        Ok(Stream::new(&self.executor, &self.query, pipeline))
    }

    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    pub fn interrupt(&self) -> &Interrupt {
        &self.query.interrupt
    }

    pub fn profile(&self) -> Profile {
        self.profiler.read().with_tasks(self.exchanges.reports.lock().clone())
    }

    /// The cluster, if the query has failed because rows did not get through it.
    pub fn disrupted_cluster(&self) -> Option<Arc<dyn Cluster>> {
        self.query.cluster.clone().filter(|_| self.exchanges.is_disrupted.load(Relaxed))
    }

    /// The same plan from its start.
    pub fn restarted(&self) -> Stages {
        self.interrupt().progress().reset();
        self.interrupt().progress().expect_scans(&self.plan);
        Stages::new(self.executor.clone(), self.plan.clone(), self.query.clone())
    }

    /// Frees what the stages have left.
    pub fn release(&mut self) {
        self.filters.clear();
        self.ctes.clear();
        self.numbered.clear();
        self.arrivals.clear();
        self.known_keys.clear();
    }

    /// The rows of a node, with the columns of its [`output`](thalweg_plan::physical::Node::output).
    fn pipeline(&mut self, id: NodeId) -> Result<Pipeline> {
        self.query.interrupt.check()?;
        let plan = self.plan.clone();
        with_stack(|| match &plan[id].operator {
            Operator::Scan(scan) => self.scan(id, scan),
            Operator::Values { columns, rows } => self.values(id, columns, rows),
            Operator::Filter { predicates } => self.filter(id, predicates),
            Operator::Project { computed } => self.project(id, computed),
            Operator::Join(join) => self.join(id, join),
            Operator::Aggregate { grouping, aggregates, method } => {
                self.aggregate(id, grouping, aggregates, method)
            }
            Operator::Window { partition, ordering, calls } => {
                self.window(id, partition, ordering, calls)
            }
            // Keeping this many best rows up to date costs more than sorting all rows once.
            Operator::Sort { ordering, limit: Some(limit @ ..100_000) } => {
                self.top_n(id, ordering, *limit as usize)
            }
            Operator::Sort { ordering, limit } => self.sort(id, ordering, *limit),
            Operator::Shortlist(shortlist) => self.shortlist(id, shortlist),
            Operator::Limit { limit, offset } => self.limit(id, *limit, *offset),
            Operator::UnionAll { columns, sources } => self.union_all(id, columns, sources),
            Operator::Unnest { lists } => self.unnest(id, lists),
            Operator::With { cte, columns } => self.with(id, *cte, columns),
            Operator::Recursive { cte, all, columns, sources } => {
                self.recursive(id, *cte, *all, columns, sources)
            }
            Operator::Exchange(exchange) => self.exchange(id, exchange),
        })
    }

    /// The rows of a node, with the given columns.
    fn pipeline_of(&mut self, id: NodeId, columns: &[ColumnId]) -> Result<Pipeline> {
        let pipeline = self.pipeline(id)?;
        if self.plan[id].output == columns {
            return Ok(pipeline);
        }
        Ok(pipeline.project(Meter::default(), self.layout(id).positions(columns.iter().copied())?))
    }

    /// Runs a stage on behalf of node `id`.
    fn run<S: Sink>(&self, id: NodeId, input: Pipeline, sink: Arc<S>) -> Result<Vec<S::Local>> {
        let (executor, interrupt) = (self.executor.clone(), self.query.interrupt.clone());
        let mut stage = pin!(drive(executor, interrupt, input, sink, self.meter(id)));
        wait(self.interrupt(), |context| stage.as_mut().poll(context))
    }

    /// Does work on `rows` rows for node `id`, once its input has ended.
    fn finish<T: Send + 'static>(
        &self,
        id: NodeId,
        rows: usize,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.meter(id).time(|| self.executor.between_stages(rows, &self.query.interrupt, work))
    }

    /// A pipeline over `rows` rows in memory, of which `slice` makes any stretch.
    fn stretches(
        &self,
        id: NodeId,
        rows: usize,
        reservation: Option<Reservation>,
        slice: impl Fn(std::ops::Range<usize>) -> Batch + Send + Sync + 'static,
    ) -> Pipeline {
        const MORSEL_ROWS: usize = 8 * BATCH_ROWS;
        let morsel = move |start: usize| {
            let _held_until_the_last_morsel = &reservation;
            Ok(slice(start..rows.min(start + MORSEL_ROWS)))
        };
        Pipeline::new(self.meter(id), move || {
            Ok(computed_feed(
                (0..rows).step_by(MORSEL_ROWS).map(|start| (MORSEL_ROWS, start)),
                morsel,
            ))
        })
    }

    fn input(&self, id: NodeId) -> NodeId {
        self.plan[id].inputs[0]
    }

    fn layout(&self, id: NodeId) -> Layout {
        Layout::new(self.plan[id].output.iter().copied())
    }

    /// Where the columns that node `id` returns are in `layout`.
    fn output_positions(&self, id: NodeId, layout: &Layout) -> Result<Vec<usize>> {
        layout.positions(self.plan[id].output.iter().copied())
    }

    fn types(&self, columns: &[ColumnId]) -> Vec<DataType> {
        columns.iter().map(|&column| self.plan.scalars[column].ty.clone()).collect()
    }

    fn meter(&self, id: NodeId) -> Meter {
        self.profiler.meter(id)
    }
}
