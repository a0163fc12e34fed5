//! Keeps background work out of the way of statements.

use std::sync::Arc;
use std::time::{Duration, Instant};

/// TUNING: work goes on for about this long at a time.
const SLICE: Duration = Duration::from_millis(1);
/// While statements run, it then rests this many times as long, and so takes 3% of one core.
const BUSY_REST: u32 = 32;
/// A database is idle once no statement has started for this long. Work then takes half a core.
const QUIET: Duration = Duration::from_millis(500);

/// Each running statement holds a clone.
#[derive(Clone, Debug, Default)]
pub struct Activity(Arc<()>);

pub struct Pacer {
    activity: Activity,
    last_statement: Instant,
    /// When the last rest ended.
    resumed: Instant,
}

impl Pacer {
    pub fn new() -> Pacer {
        let now = Instant::now();
        Pacer { activity: Activity::default(), last_statement: now, resumed: now }
    }

    pub fn start_statement(&mut self) -> Activity {
        self.last_statement = Instant::now();
        self.activity.clone()
    }

    pub fn resume(&mut self) {
        self.resumed = Instant::now();
    }

    /// How long the work since the last rest has been, if it is time for another.
    pub fn finished_slice(&self) -> Option<Duration> {
        Some(self.resumed.elapsed()).filter(|worked| *worked >= SLICE)
    }

    /// How long to rest after `worked`, as things stand.
    pub fn rest_after(&self, worked: Duration) -> Duration {
        let is_busy =
            Arc::strong_count(&self.activity.0) > 1 || self.last_statement.elapsed() < QUIET;
        if is_busy { worked * BUSY_REST } else { worked }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_yields_to_a_statement_for_as_long_as_it_runs() {
        let mut pacer = Pacer::new();
        let statement = pacer.start_statement();
        pacer.last_statement -= QUIET;
        assert_eq!(pacer.rest_after(SLICE), 32 * SLICE);
        drop(statement);
        assert_eq!(pacer.rest_after(SLICE), SLICE);
    }
}
