//! The loop of a thread that reads splits.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use thalweg_exec::{Interrupt, Split, without_panic};
use thalweg_plan::Result;

use super::queue::Queue;
use super::splits::Splits;
use super::{Phase, Phases, Reader};
use crate::rows::{Rows, Times};
use crate::select::Select;
use crate::session::Lease;

/// What the threads of one scan share.
pub struct Job {
    pub reader: Reader,
    pub name: String,
    pub select: Select,
    /// The terms that each statement returns.
    pub sent: Vec<usize>,
    pub splits: Splits,
    pub is_profiled: bool,
    pub queue: Queue,
    /// Raised when the scan is dropped, as it is after an interrupt or once a limit is reached.
    pub stop: Interrupt,
    pub report: Mutex<Report>,
}

pub struct Report {
    pub phases: Phases,
    pub splits: Vec<Split>,
}

impl Job {
    /// A thread that brings no connection looks for one, and leaves the work to the others if there
    /// is none.
    pub fn work(self: Arc<Self>, lease: Option<Lease>) {
        let (connections, mut phases) = (&self.reader.connections, Phases::default());
        let lease =
            lease.or_else(|| phases.time(Phase::Connect, || connections.helper(&self.stop)));
        let Some(mut lease) = lease else { return };
        while let Some(split) = self.queue.begin_split() {
            let outcome = without_panic(|| self.read(split, &mut lease, &mut phases));
            self.report.lock().phases.absorb(std::mem::take(&mut phases));
            self.queue.end(split, outcome.map_err(|error| error.within(&connections.database)));
        }
    }

    fn read(self: &Arc<Self>, split: usize, lease: &mut Lease, phases: &mut Phases) -> Result<()> {
        self.stop.check()?;
        let (select, condition) = (&self.select, self.splits.conditions[split].as_ref());
        let statement =
            || select.statement(&self.sent, self.splits.access, condition).render(select.dialect);
        let statement = phases.time(Phase::Sql, statement);

        let (job, mut rows) = (self.clone(), Rows::new(&self.name, select.fields(&self.sent)));
        rows.times = self.is_profiled.then(Times::default);
        rows.stream(self.reader.settings.batch_rows, move |batch| {
            if job.is_profiled {
                let own = &mut job.report.lock().splits[split];
                own.rows += batch.rows as u64;
                own.bytes += batch.used_bytes() as u64;
            }
            job.queue.push(split, job.select.join_sums(batch), &job.reader.connections, &job.stop)
        });

        let start = Instant::now();
        let outcome = lease.link(&self.stop).connection.read(&statement, &mut rows, &self.stop);
        let outcome = outcome.and_then(|()| rows.flush());
        if let Some(Times { first_row, decode, build, deliver }) = rows.times {
            let time = start.elapsed().saturating_sub(deliver);
            let execute = first_row.map_or(time, |first_row| first_row - start);
            phases.add(Phase::Execute, execute);
            phases.add(Phase::Read, time.saturating_sub(execute + decode + build));
            phases.add(Phase::Decode, decode);
            phases.add(Phase::Build, build);
            self.report.lock().splits[split].time = time;
        }
        outcome
    }
}
