//! Plans that are kept for queries that come again.
//!
//! The key is not a statement's text but what it was bound to. Binding settles every name, macro,
//! variable and call of `now()`, and pins a version of each table, so a query that binds to the same
//! IR over the same versions has the same meaning. No change has to tell the cache of itself.
//!
//! When a query comes again with other literals, it is also planned with those concealed. If that
//! gives the same plan, the plan serves further values, as long as they select about as many rows.

mod entry;
mod template;

use std::sync::Arc;
use std::time::{Duration, Instant};

use lru::LruCache;
use parking_lot::Mutex;
use thalweg_exec::{MemoryBudget, Reclaim, Reservation};
use thalweg_opt::{Disabled, Optimized};
use thalweg_plan::{Locality, Query, Result, ScalarId, Value};

use self::entry::Entry;

const MOST_BYTES: usize = 32 << 20;
/// Larger queries are mostly lists of values, which do not come again.
const MOST_EXPRESSIONS: usize = 8192;
const MOST_PLANS_OF_A_SHAPE: usize = 16;
/// After so many tries in a row, a query's plan is taken to depend on its literals.
const MOST_REFUSALS: usize = 3;

/// Plans a query in which these expressions, which have these values, are concealed.
pub type Optimize<'a> = &'a dyn Fn(Query, Vec<(ScalarId, Value)>) -> Result<Optimized>;

pub struct PlanCache {
    memory: Arc<MemoryBudget>,
    state: Mutex<State>,
}

/// What else than its query a plan was made for.
#[derive(PartialEq, Eq, Hash)]
pub struct Purpose {
    pub disabled: Disabled,
    pub cost_seed: Option<u64>,
    pub locality: Locality,
    pub workers: usize,
    /// A plan that is shown must have the estimates for its own literals.
    pub is_shown: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub plans: usize,
    pub bytes: usize,
    pub hits: usize,
    pub misses: usize,
}

struct State {
    shapes: LruCache<(u64, Purpose), Shape>,
    usage: Usage,
}

/// The plans for queries that differ in literals and in the versions of their tables at most.
#[derive(Default)]
struct Shape {
    /// The newest last.
    entries: Vec<(Arc<Entry>, Reservation)>,
    refusals: usize,
}

impl PlanCache {
    pub fn new(memory: Arc<MemoryBudget>) -> Arc<PlanCache> {
        let state = Mutex::new(State { shapes: LruCache::unbounded(), usage: Usage::default() });
        let cache = Arc::new(PlanCache { memory, state });
        cache.memory.add_cache(Arc::<PlanCache>::downgrade(&cache));
        cache
    }

    pub fn usage(&self) -> Usage {
        self.state.lock().usage
    }

    pub fn plan(&self, query: Query, purpose: Purpose, optimize: Optimize) -> Result<Optimized> {
        let start = Instant::now();
        let pinned = entry::pin(&query).filter(|_| query.ir.scalars.count() <= MOST_EXPRESSIONS);
        let Some(versions) = pinned else { return optimize(query, Vec::new()) };
        let (is_shown, key) = (purpose.is_shown, (query.shape(), purpose));
        let (entries, refusals) = match self.state.lock().shapes.get(&key) {
            Some(shape) => (shape.entries.iter().map(|it| it.0.clone()).collect(), shape.refusals),
            None => (Vec::new(), 0),
        };

        let mut varying = None;
        for entry in entries.iter().rev().filter(|entry| entry.versions == versions) {
            let Some(differing) = entry.query.differing_literals(&query) else { continue };
            if let Some(plan) = entry.plan_for(&query, &differing) {
                self.state.lock().usage.hits += 1;
                let skipped = entry.passes.iter().map(|&name| (name, Duration::ZERO));
                let times = [("plan_cache", start.elapsed())].into_iter().chain(skipped).collect();
                return Ok(Optimized { plan, times, trace: None });
            }
            varying.get_or_insert_with(|| [&differing[..], entry.varying()].concat());
        }

        let optimized = optimize(query.clone(), Vec::new())?;
        let varying = varying.filter(|_| !is_shown && refusals < MOST_REFUSALS);
        let general = varying.map(|it| template::generalize(&query, it, &optimized.plan, optimize));
        let refusals = match general {
            Some(Some(_)) => 0,
            Some(None) => refusals + 1,
            None => refusals,
        };
        self.insert(key, Entry::new(query, versions, &optimized, general.flatten()), refusals);
        Ok(optimized)
    }

    fn insert(&self, key: (u64, Purpose), entry: Entry, refusals: usize) {
        let mut reservation = self.memory.reservation("a cached plan");
        let has_room = reservation.try_grow(entry.byte_size());
        let state = &mut *self.state.lock();
        state.usage.misses += 1;
        if !has_room {
            return;
        }
        let mut shape = state.shapes.pop(&key).unwrap_or_default();
        state.usage.remove(&shape);
        shape.entries.retain(|(entry, _)| entry.is_current());
        shape.entries.drain(..(shape.entries.len() + 1).saturating_sub(MOST_PLANS_OF_A_SHAPE));
        shape.entries.push((Arc::new(entry), reservation));
        shape.refusals = refusals;
        state.usage.plans += shape.entries.len();
        state.usage.bytes += shape.bytes();
        state.shapes.push(key, shape);
        state.shrink_to(MOST_BYTES.min(self.memory.limit() / 16));
    }
}

impl State {
    fn shrink_to(&mut self, bytes: usize) {
        while self.usage.bytes > bytes
            && let Some((_, shape)) = self.shapes.pop_lru()
        {
            self.usage.remove(&shape);
        }
    }
}

impl Shape {
    fn bytes(&self) -> usize {
        self.entries.iter().map(|(_, reservation)| reservation.bytes()).sum()
    }
}

impl Usage {
    fn remove(&mut self, shape: &Shape) {
        self.plans -= shape.entries.len();
        self.bytes -= shape.bytes();
    }
}

impl Reclaim for PlanCache {
    fn reclaim(&self, bytes: usize) -> usize {
        let mut state = self.state.lock();
        let before = state.usage.bytes;
        state.shrink_to(before.saturating_sub(bytes));
        before - state.usage.bytes
    }
}
