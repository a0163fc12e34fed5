//! Runs scripts statement by statement, and decides what a failure stops.

use std::fmt::Display;
use std::io::{self, BufRead};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use thalweg::{Connection, Error, ErrorKind};

use crate::args::{Args, Input};
use crate::diagnostic::{Script, print_error, print_line};
use crate::output::{PrintError, Printer};

/// What shells report for a command that SIGINT ended.
pub const INTERRUPTED_STATUS: u8 = 130;

/// How long Ctrl-C lets a statement clean up before the process ends regardless.
const GRACE: Duration = Duration::from_secs(1);

/// Why no further statement runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Failed,
    Interrupted,
    /// Nobody reads the results any more, which is not an error.
    OutputClosed,
}

pub struct Runner {
    connection: Connection,
    printer: Printer,
    keep_going: bool,
    timer: bool,
    has_failed: bool,
    activity: Arc<Activity>,
}

/// What the runner shares with the handler of Ctrl-C.
#[derive(Default)]
struct Activity {
    in_statement: AtomicBool,
    must_exit: AtomicBool,
}

impl Runner {
    pub fn new(connection: Connection, printer: Printer, args: &Args) -> Runner {
        let (keep_going, timer) = (args.keep_going, args.timer);
        let activity = Arc::default();
        Runner { connection, printer, keep_going, timer, has_failed: false, activity }
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    pub fn configure(&mut self, args: &Args) -> Result<(), Stop> {
        for (name, value) in [("threads", &args.threads), ("memory_limit", &args.memory_limit)] {
            if let Some(Err(error)) = value.as_ref().map(|text| self.connection.set(name, text)) {
                print_error(&error, None);
                return Err(Stop::Failed);
            }
        }
        Ok(())
    }

    /// Makes Ctrl-C stop the running statement and, outside the shell, the process.
    pub fn handle_ctrl_c(&self, is_interactive: bool) {
        let (interrupter, activity) = (self.connection.interrupter(), self.activity.clone());
        // Without a handler Ctrl-C still ends the process, only less tidily.
        let _ = ctrlc::set_handler(move || {
            activity.must_exit.store(!is_interactive, Ordering::SeqCst);
            interrupter.interrupt();
            if !is_interactive {
                if activity.in_statement.load(Ordering::SeqCst) {
                    std::thread::sleep(GRACE);
                }
                std::process::exit(INTERRUPTED_STATUS.into());
            }
        });
    }

    /// Silences Rust's own report of a panic within a statement, which fails with an error that
    /// says the same. `RUST_BACKTRACE` brings it back.
    pub fn quiet_panics(&self) {
        let (report, activity) = (panic::take_hook(), self.activity.clone());
        panic::set_hook(Box::new(move |panic| {
            let wants_backtrace = std::env::var_os("RUST_BACKTRACE").is_some_and(|it| it != "0");
            if wants_backtrace || !activity.in_statement.load(Ordering::SeqCst) {
                report(panic);
            }
        }));
    }

    pub fn run_input(&mut self, input: &Input) -> Result<(), Stop> {
        match input {
            Input::Text(text) => self.run_script(Script::new(text)),
            Input::File(file) => {
                let path = file.to_string_lossy();
                match std::fs::read_to_string(file) {
                    Ok(text) => self.run_script(Script { path: Some(&path), ..Script::new(&text) }),
                    Err(cause) => {
                        self.fail(&io_error(format!("cannot read '{path}'"), cause), None)
                    }
                }
            }
        }
    }

    /// Runs each statement as soon as its last line has come, so that a program can converse.
    pub fn run_stream(&mut self, mut stream: impl BufRead) -> Result<(), Stop> {
        let (mut pending, mut first_line) = (String::new(), 1);
        loop {
            let bytes = match stream.read_line(&mut pending) {
                Ok(bytes) => bytes,
                Err(cause) => {
                    return self.fail(&io_error("cannot read standard input", cause), None);
                }
            };
            let line = &pending[pending.len() - bytes..];
            if bytes == 0 || (may_end_statement(line) && thalweg::is_complete(&pending)) {
                self.run_script(Script { first_line, ..Script::new(&pending) })?;
                first_line += pending.lines().count();
                pending.clear();
            }
            if bytes == 0 {
                return Ok(());
            }
        }
    }

    pub fn run_script(&mut self, mut script: Script) -> Result<(), Stop> {
        script.text = script.text.trim_start_matches('\u{feff}');
        for span in thalweg::split(script.text) {
            let start = Instant::now();
            let outcome = self.run_statement(&script.text[span.start..span.end]);
            let elapsed = start.elapsed();
            let verdict = match outcome {
                Ok(()) => Ok(()),
                Err(PrintError::Query(error)) => self.fail(&error, Some((script, span.start))),
                Err(PrintError::Output(cause)) if cause.kind() == io::ErrorKind::BrokenPipe => {
                    Err(Stop::OutputClosed)
                }
                Err(PrintError::Output(cause)) => {
                    self.fail(&io_error("cannot write the result", cause), None)
                }
            };
            if self.timer {
                print_line(&format!("time: {:.3} ms", elapsed.as_secs_f64() * 1000.0));
            }
            if self.activity.must_exit.load(Ordering::SeqCst) {
                return Err(Stop::Interrupted);
            }
            verdict?;
        }
        Ok(())
    }

    fn run_statement(&mut self, sql: &str) -> Result<(), PrintError> {
        self.activity.in_statement.store(true, Ordering::SeqCst);
        let rows = self.connection.query(sql).map_err(PrintError::Query);
        let outcome = rows.and_then(|rows| {
            let printed = panic::catch_unwind(AssertUnwindSafe(|| self.printer.print(rows)));
            printed.unwrap_or_else(|_| {
                Err(Error::new(ErrorKind::Internal, "printing panicked").into())
            })
        });
        self.activity.in_statement.store(false, Ordering::SeqCst);
        outcome
    }

    fn fail(&mut self, error: &Error, place: Option<(Script, usize)>) -> Result<(), Stop> {
        print_error(error, place);
        self.has_failed = true;
        if self.keep_going { Ok(()) } else { Err(Stop::Failed) }
    }
}

/// Judges by the line alone, so that a long statement is not scanned again at each of its lines.
/// The line may start inside a string, and may end in a comment.
fn may_end_statement(line: &str) -> bool {
    line.rfind(';')
        .is_some_and(|at| thalweg::is_complete(&line[at..]) || thalweg::is_complete(line))
}

fn io_error(action: impl Display, cause: io::Error) -> Error {
    Error::new(ErrorKind::Io, cause.to_string()).within(action)
}
