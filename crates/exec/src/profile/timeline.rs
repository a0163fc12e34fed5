//! When each thread worked on each pipeline.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use thalweg_plan::physical::NodeId;

use super::PipelineProfile;

pub struct Timeline {
    start: Instant,
    pipelines: Mutex<Vec<Entry>>,
}

struct Entry {
    profile: PipelineProfile,
    /// For each of its threads, whether it is at work now.
    is_busy: Vec<bool>,
}

/// One thread's work on one pipeline, which ends when this is dropped.
#[derive(Default)]
pub struct Stint(Option<Place>);

struct Place {
    timeline: Arc<Timeline>,
    pipeline: usize,
    thread: usize,
}

impl Timeline {
    pub fn new() -> Arc<Timeline> {
        Arc::new(Timeline { start: Instant::now(), pipelines: Mutex::default() })
    }

    pub fn stint(self: &Arc<Self>, nodes: Vec<NodeId>, blocks_at: Option<NodeId>) -> Stint {
        let (mut pipelines, now) = (self.pipelines.lock(), self.start.elapsed());
        let is_same = |it: &Entry| it.profile.nodes == nodes && it.profile.blocks_at == blocks_at;
        let pipeline = pipelines.iter().rposition(is_same).unwrap_or_else(|| {
            let profile =
                PipelineProfile { nodes, blocks_at, batches: 0, rows: 0, threads: Vec::new() };
            pipelines.push(Entry { profile, is_busy: Vec::new() });
            pipelines.len() - 1
        });
        let Entry { profile, is_busy } = &mut pipelines[pipeline];
        let thread = is_busy.iter().position(|busy| !busy).unwrap_or_else(|| {
            profile.threads.push(now..now);
            is_busy.push(false);
            is_busy.len() - 1
        });
        is_busy[thread] = true;
        Stint(Some(Place { timeline: self.clone(), pipeline, thread }))
    }

    pub fn read(&self) -> Vec<PipelineProfile> {
        self.pipelines.lock().iter().map(|entry| entry.profile.clone()).collect()
    }
}

impl Stint {
    pub fn add_batch(&self, rows: usize) {
        self.update(|entry, _| {
            entry.profile.batches += u64::from(rows > 0);
            entry.profile.rows += rows as u64;
        });
    }

    fn update(&self, change: impl FnOnce(&mut Entry, usize)) {
        let Some(Place { timeline, pipeline, thread }) = &self.0 else { return };
        let entry = &mut timeline.pipelines.lock()[*pipeline];
        entry.profile.threads[*thread].end = timeline.start.elapsed();
        change(entry, *thread);
    }
}

impl Drop for Stint {
    fn drop(&mut self) {
        self.update(|entry, thread| entry.is_busy[thread] = false);
    }
}
