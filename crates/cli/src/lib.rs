//! The `thalweg` command: runs statements from arguments, files, standard input or a shell.
//!
//! Start at [`main`]. A `Runner` takes text apart into statements, and a `Printer` writes their rows.
//!
//! # Invariants
//!
//! - Standard output holds results and nothing else.
//! - This crate formats no value. It lays out the text that the engine's casts produce.

mod args;
mod diagnostic;
mod flux;
mod hosting;
mod output;
mod runner;
mod serve;
mod shell;
mod worker;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::Path;

use thalweg::Database;

use crate::args::{Args, Command};
use crate::output::Printer;
use crate::runner::{Runner, Stop};
use crate::shell::ProgressLine;

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;

/// Runs the command, whose own name is the first argument, and returns the exit status. The process
/// is expected to end then.
pub fn main(arguments: Vec<OsString>) -> u8 {
    let args = match Args::from_command_line(arguments) {
        Ok(args) => args,
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { FAILURE } else { SUCCESS };
        }
    };
    let outcome = match &args.command {
        Some(Command::Flux(tool)) => Some(Ok(flux::run(tool))),
        Some(Command::Serve(serve)) => Some(serve.run()),
        Some(Command::Worker(worker)) => Some(worker.run()),
        Some(Command::Bundle { .. }) | None => None,
    };
    if let Some(outcome) = outcome {
        let outcome = outcome.inspect_err(|error| diagnostic::print_error(error, None));
        return if outcome == Ok(true) { SUCCESS } else { FAILURE };
    }
    let is_interactive =
        args.command.is_none() && args.inputs.is_empty() && io::stdin().is_terminal();
    let database = match open_database(args.lake.as_deref()) {
        Ok(database) => database,
        Err(error) => {
            eprintln!("{error}");
            return FAILURE;
        }
    };
    let connection = database.connect();
    let progress = is_interactive.then(|| ProgressLine::new(connection.interrupter()));
    let mut runner = Runner::new(connection, Printer::new(&args, progress), &args);
    runner.handle_ctrl_c(is_interactive);
    runner.quiet_panics();

    let stop = run(&mut runner, &args, is_interactive).err();
    let status = match stop {
        Some(Stop::Interrupted) => runner::INTERRUPTED_STATUS,
        Some(Stop::Failed) => FAILURE,
        _ if runner.has_failed() && !is_interactive => FAILURE,
        _ => SUCCESS,
    };
    // Until a lake is closed, its last commits are in a log beside its catalog.
    runner.roll_back();
    database.detach_all();
    // The system reclaims tables and caches faster than freeing them piece by piece would.
    std::mem::forget((runner, database));
    status
}

/// A database with all that this build can do.
pub fn open_database(lake: Option<&Path>) -> thalweg::Result<Database> {
    let database = lake.map_or_else(|| Ok(Database::new()), Database::open)?;
    #[cfg(feature = "cluster")]
    database.enable_workers(thalweg_cluster::connect);
    Ok(database)
}

fn run(runner: &mut Runner, args: &Args, is_interactive: bool) -> Result<(), Stop> {
    runner.configure(args)?;
    if let Some(Command::Bundle { file }) = &args.command {
        runner.replay_bundle(file)
    } else if is_interactive {
        shell::run(runner, args.flux)
    } else if args.inputs.is_empty() && args.flux {
        runner.run_flux_stream(io::stdin().lock())
    } else if args.inputs.is_empty() {
        runner.run_stream(io::stdin().lock())
    } else {
        args.inputs.iter().try_for_each(|input| runner.run_input(input))
    }
}
