//! The interactive shell.

mod commands;
mod completion;
mod editing;
mod highlighting;
mod listings;
mod progress;

use std::cell::{Cell, RefCell};

pub use progress::ProgressLine;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Editor};

use self::editing::Editing;
use crate::diagnostic::{Script, print_line};
use crate::flux::Session;
use crate::runner::{Runner, Stop};

const PROMPT: &str = "thalweg> ";
const FLUX_PROMPT: &str = "   flux> ";
const HISTORY_FILE: &str = ".thalweg_history";
const HISTORY_ENTRIES: usize = 10_000;

/// What the loop shares with the editor, which asks it for names.
struct Shell<'a> {
    runner: RefCell<&'a mut Runner>,
    is_flux: Cell<bool>,
}

pub fn run(runner: &mut Runner, is_flux: bool) -> Result<(), Stop> {
    let shell = Shell { runner: RefCell::new(runner), is_flux: Cell::new(is_flux) };
    let mut editor = editor(&shell).map_err(terminal_failed)?;
    // The shell works as well with no history, so failures to load or save it pass in silence.
    let history = std::env::home_dir().map(|home| home.join(HISTORY_FILE));
    if let Some(history) = &history {
        let _ = editor.load_history(history);
    }
    let version = env!("CARGO_PKG_VERSION");
    print_line(&format!("Thalweg {version}. End SQL with a semicolon. .help lists the commands."));

    let mut session = Session::default();
    loop {
        let text = match editor.readline(if shell.is_flux.get() { FLUX_PROMPT } else { PROMPT }) {
            Ok(text) if text.trim().is_empty() => continue,
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(terminal_failed(error)),
        };
        let _ = editor.add_history_entry(thalweg_net::without_passwords(text.trim_end()));
        if let Some(history) = &history {
            let _ = editor.append_history(history);
        }
        let runner = &mut **shell.runner.borrow_mut();
        runner.printer.width = editor.dimensions().map(|(columns, _)| columns.into());
        let outcome = if commands::is_command(&text) {
            commands::run(text.trim(), runner, &shell.is_flux)
        } else if shell.is_flux.get() {
            run_flux(runner, &mut session, &text)
        } else {
            runner.run_script(Script::new(&text))
        };
        if outcome == Err(Stop::OutputClosed) {
            return Ok(());
        }
    }
}

fn editor<'s, 'a>(
    shell: &'s Shell<'a>,
) -> rustyline::Result<Editor<Editing<'s, 'a>, DefaultHistory>> {
    let config = Config::builder().completion_type(CompletionType::List);
    let mut editor = Editor::with_config(config.max_history_size(HISTORY_ENTRIES)?.build())?;
    editor.set_helper(Some(Editing(shell)));
    Ok(editor)
}

fn run_flux(runner: &mut Runner, session: &mut Session, text: &str) -> Result<(), Stop> {
    let input = session.continued(text);
    let (script, start) = session.script(&input);
    let outcome = runner.run_flux(Script::new(&script), start);
    session.remember(&input, outcome == Ok(true));
    outcome.map(drop)
}

fn terminal_failed(error: ReadlineError) -> Stop {
    print_line(&format!("error: cannot read from the terminal: {error}"));
    Stop::Failed
}
