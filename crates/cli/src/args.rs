//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};

use crate::flux::{self, is_flux};
use crate::serve::Serve;
use crate::worker::Worker;

/// Runs SQL and Flux on Parquet, CSV and JSON files, and on tables in memory.
///
/// With no -c or -f, it reads statements from standard input, or opens a shell on a terminal.
#[derive(Debug, Parser)]
#[command(name = "thalweg", version, args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// A DuckLake to open or create, such as shop.lake; without one, tables live in memory
    pub lake: Option<PathBuf>,
    /// Run these statements; -c and -f run in the order given
    #[arg(short = 'c', value_name = "TEXT", allow_hyphen_values = true)]
    texts: Vec<String>,
    /// Run the statements in this file
    #[arg(short = 'f', value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Take text as Flux rather than SQL; a file that ends in .flux or .sql is always what it says
    #[arg(long)]
    pub flux: bool,
    /// Print only the result of a Flux script that has this name
    #[arg(long, value_name = "NAME")]
    pub result: Option<String>,
    /// Print only the names of a Flux script's results
    #[arg(long, conflicts_with = "result")]
    pub list_results: bool,
    /// Go on to the next statement after an error
    #[arg(long)]
    pub keep_going: bool,
    /// Print each statement's time on standard error
    #[arg(long)]
    pub timer: bool,
    /// How to print results
    #[arg(long, value_enum, default_value_t = Format::Table)]
    pub format: Format,
    /// Leave out the column names
    #[arg(long)]
    pub no_header: bool,
    /// What to print for NULL [default: nothing in CSV, NULL in tables]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub null: Option<String>,
    /// How many threads a query may use [default: one for each processor]
    #[arg(long, value_name = "N")]
    pub threads: Option<String>,
    /// How much memory queries and caches may use, such as 4GB [default: 80% of all]
    #[arg(long, value_name = "SIZE")]
    pub memory_limit: Option<String>,
    #[arg(skip)]
    pub inputs: Vec<Input>,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Serve the Postgres protocol and InfluxDB's HTTP API
    Serve(Box<Serve>),
    /// Take part in the queries of another thalweg process
    Worker(Box<Worker>),
    /// Tools for Flux scripts
    #[command(subcommand)]
    Flux(flux::Tool),
    /// Plan the query of a debug bundle again, without its data
    Bundle { file: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
    Jsonl,
    Markdown,
    Arrow,
    AnnotatedCsv,
}

#[derive(Debug)]
pub enum Input {
    Text(String),
    File(PathBuf),
}

impl Args {
    pub fn from_command_line(arguments: Vec<OsString>) -> Result<Args, clap::Error> {
        let matches = Args::command().try_get_matches_from(arguments)?;
        let mut args = Args::from_arg_matches(&matches)?;
        let positions = |id| matches.indices_of(id).into_iter().flatten();
        let texts = positions("texts").zip(args.texts.drain(..).map(Input::Text));
        let files = positions("files").zip(args.files.drain(..).map(Input::File));
        let mut inputs: Vec<_> = texts.chain(files).collect();
        inputs.sort_by_key(|(position, _)| *position);
        args.inputs = inputs.into_iter().map(|(_, input)| input).collect();
        // Nobody means a lake by `thalweg report.flux`.
        args.inputs.extend(args.lake.take_if(|path| is_flux(path)).map(Input::File));
        Ok(args)
    }
}
