//! The interactive shell.

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use crate::diagnostic::{Script, print_line};
use crate::flux::Session;
use crate::runner::{Runner, Stop};

const PROMPT: &str = "thalweg> ";
const FLUX_PROMPT: &str = "   flux> ";
const CONTINUATION: &str = "     ... ";
const HISTORY_FILE: &str = ".thalweg_history";

pub fn run(runner: &mut Runner, mut is_flux: bool) -> Result<(), Stop> {
    let mut editor = DefaultEditor::new().map_err(terminal_failed)?;
    // The shell works as well with no history, so failures to load or save it pass in silence.
    let history = std::env::home_dir().map(|home| home.join(HISTORY_FILE));
    if let Some(history) = &history {
        let _ = editor.load_history(history);
    }
    let version = env!("CARGO_PKG_VERSION");
    print_line(&format!(
        "Thalweg {version}. End SQL with a semicolon; .flux and .sql switch; Ctrl-D leaves."
    ));

    let mut session = Session::default();
    while let Some(text) = read_statements(&mut editor, &mut is_flux).map_err(terminal_failed)? {
        let _ = editor.add_history_entry(thalweg_net::without_passwords(text.trim_end()));
        if let Some(history) = &history {
            let _ = editor.append_history(history);
        }
        let outcome = match is_flux {
            true => run_flux(runner, &mut session, &text),
            false => runner.run_script(Script::new(&text)),
        };
        if outcome == Err(Stop::OutputClosed) {
            break;
        }
    }
    Ok(())
}

fn run_flux(runner: &mut Runner, session: &mut Session, text: &str) -> Result<(), Stop> {
    let input = session.continued(text);
    let (script, start) = session.script(&input);
    let outcome = runner.run_flux(Script::new(&script), start);
    session.remember(&input, outcome == Ok(true));
    outcome.map(drop)
}

fn is_complete(text: &str, is_flux: bool) -> bool {
    match is_flux {
        // A name in front lets a continuation parse.
        true if text.trim_start().starts_with("|>") => {
            thalweg_flux_syntax::is_complete(&format!("last {text}"))
        }
        true => thalweg_flux_syntax::is_complete(text),
        false => thalweg::is_complete(text),
    }
}

/// Reads lines until they end a statement. `None` means that the user is leaving.
fn read_statements(
    editor: &mut DefaultEditor,
    is_flux: &mut bool,
) -> rustyline::Result<Option<String>> {
    let mut text = String::new();
    loop {
        let prompt = if *is_flux { FLUX_PROMPT } else { PROMPT };
        match editor.readline(if text.is_empty() { prompt } else { CONTINUATION }) {
            Ok(line) if text.is_empty() && matches!(line.trim(), ".exit" | ".quit") => {
                return Ok(None);
            }
            Ok(line) if text.is_empty() && matches!(line.trim(), ".flux" | ".sql") => {
                *is_flux = line.trim() == ".flux";
            }
            Ok(line) if text.is_empty() && line.trim().is_empty() => {}
            Ok(line) => {
                text.extend([&line, "\n"]);
                if is_complete(&text, *is_flux) {
                    return Ok(Some(text));
                }
            }
            Err(ReadlineError::Interrupted) => text.clear(),
            Err(ReadlineError::Eof) => return Ok(None),
            Err(error) => return Err(error),
        }
    }
}

fn terminal_failed(error: ReadlineError) -> Stop {
    print_line(&format!("error: cannot read from the terminal: {error}"));
    Stop::Failed
}
