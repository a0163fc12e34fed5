//! The bar that shows how far a long statement has come.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use thalweg::Interrupter;

/// A statement that ends sooner shows none.
const DELAY: Duration = Duration::from_millis(700);
const PERIOD: Duration = Duration::from_millis(100);
/// Narrow, so that the `^C` that the terminal echoes stays on the same line.
const WIDTH: usize = 25;

/// Holds when the running statement started. A thread of its own draws it on standard error.
pub struct ProgressLine(Arc<Mutex<Option<Instant>>>);

impl ProgressLine {
    pub fn new(statement: Interrupter) -> ProgressLine {
        let state = Arc::default();
        let watched = Arc::downgrade(&state);
        std::thread::spawn(move || {
            while let Some(line) = watched.upgrade().map(ProgressLine) {
                line.draw(statement.progress());
                std::thread::sleep(PERIOD);
            }
        });
        ProgressLine(state)
    }

    pub fn start(&self) {
        *self.state() = Some(Instant::now());
    }

    /// Leaves the line empty, for what is printed next.
    pub fn stop(&self) {
        if self.state().take().is_some_and(|start| start.elapsed() >= DELAY) {
            replace_line("");
        }
    }

    fn draw(&self, fraction: f64) {
        let state = self.state();
        let Some(time) = state.map(|start| start.elapsed()).filter(|time| *time >= DELAY) else {
            return;
        };
        // What follows the last scan is not measured, so the bar never claims to be done.
        let percent = ((fraction * 100.0) as usize).min(99);
        let done = percent * WIDTH / 100;
        let bar = "█".repeat(done) + &"░".repeat(WIDTH - done);
        replace_line(&format!("{percent:>3}% {bar} {}s ", time.as_secs()));
    }

    fn state(&self) -> MutexGuard<'_, Option<Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn replace_line(text: &str) {
    if io::stderr().is_terminal() {
        let _ = io::stderr().write_all(format!("\r\x1b[2K{text}").as_bytes());
    }
}
