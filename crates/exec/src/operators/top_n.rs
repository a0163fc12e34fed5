//! ORDER BY with a limit. Each thread keeps its best rows, and drops at sight those that are worse.

use std::sync::Arc;

use thalweg_plan::physical::{JoinMode, NodeId, Operator};
use thalweg_plan::{ColumnId, Comparison, DataType, Result, SortKey, SortOrder};
use thalweg_vector::{BATCH_ROWS, Batch, Ints, Mask, Selection, ops};

use super::Stages;
use super::sort::Ordering;
use crate::keys::{Cutoff, SORT_BYTES_PER_ROW};
use crate::pipeline::{Collected, Pipeline, Sink};
use crate::{MemoryBudget, Reservation};

impl Stages {
    pub(super) fn top_n(&mut self, id: NodeId, keys: &[SortKey], limit: usize) -> Result<Pipeline> {
        if limit == 0 {
            return Ok(Pipeline::default());
        }
        let layout = self.layout(self.input(id));
        let output = self.output_positions(id, &layout)?;
        let cutoff = keys.first().and_then(|key| {
            let scan = self.scan_behind(self.input(id), key.column)?;
            let cutoff = Arc::new(Cutoff::new(key.order));
            self.cutoffs.insert(scan, (key.column, cutoff.clone()));
            Some(cutoff)
        });
        let sink = Arc::new(TopN {
            cutoff,
            ordering: Ordering::new(&layout, keys)?,
            types: [self.types(layout.columns()), vec![DataType::BigInt]].concat(),
            limit,
            memory: self.query.memory.clone(),
        });
        let input = self.pipeline(self.input(id))?;
        let mut all = sink.local().kept;
        for local in self.run(id, input, sink.clone())? {
            all.batches.extend(local.kept.batches);
            all.reservation.absorb(local.kept.reservation);
        }
        let (best, reservation) = self.finish(id, all.rows(), move || sink.best(all))?;
        let best = best.project(&output);
        Ok(self.stretches(id, best.rows, Some(reservation), move |rows| best.slice(rows)))
    }

    /// The scan from which `column` reaches node `id` unchanged, if dropping one of its rows only
    /// drops the rows that come of it.
    fn scan_behind(&self, mut id: NodeId, column: ColumnId) -> Option<NodeId> {
        use JoinMode::*;
        while self.plan[id].output.contains(&column) {
            match &self.plan[id].operator {
                Operator::Scan(_) => return Some(id),
                Operator::Filter { .. } | Operator::Project { .. } | Operator::Unnest { .. } => {}
                Operator::Join(join) if !matches!(join.mode, BuildOuter | FullOuter) => {}
                _ => return None,
            }
            id = self.input(id);
        }
        None
    }
}

struct TopN {
    cutoff: Option<Arc<Cutoff>>,
    ordering: Ordering,
    /// The input's, and then that of a column for the rows' place, which settles ties.
    types: Vec<DataType>,
    limit: usize,
    memory: Arc<MemoryBudget>,
}

struct Local {
    kept: Collected,
    kept_rows: usize,
    /// The last of the best rows, once there are enough of them.
    worst: Option<Batch>,
}

impl Sink for TopN {
    type Local = Local;

    fn local(&self) -> Local {
        let kept =
            Collected { batches: Vec::new(), reservation: self.memory.reservation("a sort") };
        Local { kept, kept_rows: 0, worst: None }
    }

    fn push(&self, local: &mut Local, morsel: usize, mut batch: Batch) -> Result<()> {
        let place = self.cutoff.as_ref().map_or(morsel as i64, |it| it.place_of(morsel)).into();
        if let Some(worst) = &local.worst {
            let better = Selection::new(self.rows_before(&batch, place, worst));
            if better.count() == 0 {
                return Ok(());
            }
            batch = batch.filter(&better);
        }
        batch.columns.push(Ints::repeat(place, batch.rows).into());
        let batch = batch.detached();
        local.kept.reservation.grow(batch.byte_size())?;
        local.kept_rows += batch.rows;
        local.kept.batches.push(batch);
        if local.kept_rows >= (2 * self.limit).max(BATCH_ROWS / 16) {
            let kept = std::mem::replace(&mut local.kept, self.local().kept);
            let (best, reservation) = self.best(kept)?;
            let worst = best.slice(best.rows - 1..best.rows);
            self.cutoff.iter().for_each(|it| it.tighten(&worst.columns[self.ordering.0[0].0]));
            (local.kept_rows, local.worst) = (best.rows, Some(worst));
            local.kept = Collected { batches: vec![best], reservation };
        }
        Ok(())
    }
}

impl TopN {
    fn best(&self, kept: Collected) -> Result<(Batch, Reservation)> {
        let (batch, mut reservation) = kept.into_batch(&self.types)?;
        reservation.grow(batch.rows * SORT_BYTES_PER_ROW)?;
        let mut ordering = self.ordering.clone();
        ordering.0.push((self.types.len() - 1, SortOrder::default()));
        let best = batch.take(&ordering.sort(&batch)[..self.limit.min(batch.rows)]).detached();
        reservation.resize(best.byte_size())?;
        Ok((best, reservation))
    }

    /// The rows that sort before the one row of `worst`. A tie loses, unless its place is earlier.
    fn rows_before(&self, batch: &Batch, place: i128, worst: &Batch) -> Mask {
        let mut before = Mask::filled(batch.rows, false);
        let mut tied = Mask::filled(batch.rows, true);
        for &(at, order) in &self.ordering.0 {
            let (key, bound) = (&batch.columns[at], worst.columns[at].repeat(0, batch.rows));
            let mut decided = ops::sorts_before(key, &bound, order);
            decided &= &tied;
            before |= &decided;
            tied &= &ops::compare(Comparison::Same, key, &bound);
            if !tied.any() {
                break;
            }
        }
        if worst.columns[self.types.len() - 1].ints().get(0) > place {
            before |= &tied;
        }
        before
    }
}
