//! Runs scripts statement by statement, and decides what a failure stops.

use std::io::{self, BufRead};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use thalweg::{Connection, Constant, Error, ErrorKind, FluxContent, FluxResult, Span};

use crate::args::{Args, Input};
use crate::diagnostic::{Script, io_error, print_error, print_line};
use crate::flux::is_flux;
use crate::output::{PrintError, Printer};
use crate::shell::ProgressLine;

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
    pub connection: Connection,
    pub printer: Printer,
    keep_going: bool,
    pub timer: bool,
    pub is_flux: bool,
    result: Option<String>,
    list_results: bool,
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
        Runner {
            connection,
            printer,
            keep_going: args.keep_going,
            timer: args.timer,
            is_flux: args.flux,
            result: args.result.clone(),
            list_results: args.list_results,
            has_failed: false,
            activity: Arc::default(),
        }
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Ends any open transaction, which removes the files that it has written.
    pub fn roll_back(&mut self) {
        self.connection.execute("ROLLBACK").ok();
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
        let file = match input {
            Input::Text(text) => return self.run_text(Script::new(text), self.is_flux),
            Input::File(file) => file,
        };
        let is_sql =
            file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sql"));
        let (path, is_flux) = (file.to_string_lossy(), is_flux(file) || self.is_flux && !is_sql);
        match std::fs::read_to_string(file) {
            Ok(text) => self.run_text(Script { path: Some(&path), ..Script::new(&text) }, is_flux),
            Err(cause) => self.fail(&io_error(format!("cannot read '{path}'"), cause), None),
        }
    }

    fn run_text(&mut self, script: Script, is_flux: bool) -> Result<(), Stop> {
        if is_flux { self.run_flux(script, 0).map(drop) } else { self.run_script(script) }
    }

    /// All of the stream is one script.
    pub fn run_flux_stream(&mut self, stream: impl BufRead) -> Result<(), Stop> {
        match io::read_to_string(stream) {
            Ok(text) => self.run_text(Script::new(&text), true),
            Err(cause) => self.fail(&io_error("cannot read standard input", cause), None),
        }
    }

    /// Runs a Flux script, of which the user has written what follows `start`. Says whether it ran well.
    pub fn run_flux(&mut self, script: Script, start: usize) -> Result<bool, Stop> {
        let (wanted, only_lists, mut is_well) = (self.result.clone(), self.list_results, false);
        let own = Script { text: &script.text[start..], ..script };
        let work = |connection: &mut Connection, printer: &Printer| {
            let results = connection.flux(script.text).map_err(|error| moved_back(error, start))?;
            printer.print_flux(chosen(results, wanted.as_deref(), only_lists)?)?;
            is_well = true;
            Ok(())
        };
        self.run_statement(work, Some((own, 0))).map(|()| is_well)
    }

    pub fn replay_bundle(&mut self, file: &str) -> Result<(), Stop> {
        let work = |connection: &mut Connection, printer: &Printer| {
            let statement = thalweg::parse("SELECT * FROM thalweg_bundle($1)")?;
            printer.print_lines(connection.query_with(&statement, &[Constant::text(file)])?)
        };
        self.run_statement(work, None)
    }

    /// Prints the lines that `make` finds out.
    pub fn print_text(
        &mut self,
        make: impl FnOnce(&mut Connection) -> thalweg::Result<Vec<String>>,
    ) -> Result<(), Stop> {
        let timer = std::mem::take(&mut self.timer);
        let outcome =
            self.run_statement(|connection, printer| printer.print_text(&make(connection)?), None);
        self.timer = timer;
        outcome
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
            let sql = &script.text[span.start..span.end];
            let work = |connection: &mut Connection, printer: &Printer| {
                printer.print(connection.query(sql)?)
            };
            self.run_statement(work, Some((script, span.start)))?;
        }
        Ok(())
    }

    /// Times `work`, which runs a statement and prints its results, and reports its failure.
    fn run_statement(
        &mut self,
        work: impl FnOnce(&mut Connection, &Printer) -> Result<(), PrintError>,
        place: Option<(Script, usize)>,
    ) -> Result<(), Stop> {
        let start = Instant::now();
        self.activity.in_statement.store(true, Ordering::SeqCst);
        self.printer.progress.iter().for_each(ProgressLine::start);
        let outcome =
            panic::catch_unwind(AssertUnwindSafe(|| work(&mut self.connection, &self.printer)))
                .unwrap_or_else(|_| {
                    Err(Error::new(ErrorKind::Internal, "printing panicked").into())
                });
        self.printer.progress.iter().for_each(ProgressLine::stop);
        self.activity.in_statement.store(false, Ordering::SeqCst);
        let elapsed = start.elapsed();
        let verdict = match outcome {
            Ok(()) => Ok(()),
            Err(PrintError::Query(error)) => self.fail(&error, place),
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
            Err(Stop::Interrupted)
        } else {
            verdict
        }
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

/// The results that `--result` or `--list-results` asks for.
fn chosen(
    mut results: Vec<FluxResult>,
    wanted: Option<&str>,
    only_lists: bool,
) -> thalweg::Result<Vec<FluxResult>> {
    if only_lists {
        results.iter_mut().for_each(|it| it.content = FluxContent::Text(it.name.clone()));
    }
    let Some(wanted) = wanted else { return Ok(results) };
    let names: Vec<_> = results.iter().map(|result| result.name.clone()).collect();
    results.retain(|result| result.name == wanted);
    // A script that only writes has no results to choose from.
    if results.is_empty() && !names.is_empty() {
        let error = Error::new(ErrorKind::InvalidInput, format!("no result is named \"{wanted}\""));
        return Err(error.with_hint(format!("there are: {}", names.join(", "))));
    }
    Ok(results)
}

/// The error with its place counted from `start`, or with none if that is earlier.
fn moved_back(error: Error, start: usize) -> Error {
    match error.span().filter(|span| span.start >= start) {
        Some(span) => {
            error.without_span().at(Span { start: span.start - start, end: span.end - start })
        }
        None => error.without_span(),
    }
}
