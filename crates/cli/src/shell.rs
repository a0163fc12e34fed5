//! The interactive shell.

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use crate::diagnostic::{Script, print_line};
use crate::runner::{Runner, Stop};

const PROMPT: &str = "thalweg> ";
const CONTINUATION: &str = "     ... ";
const HISTORY_FILE: &str = ".thalweg_history";

pub fn run(runner: &mut Runner) -> Result<(), Stop> {
    let mut editor = DefaultEditor::new().map_err(terminal_failed)?;
    // The shell works as well with no history, so failures to load or save it pass in silence.
    let history = std::env::home_dir().map(|home| home.join(HISTORY_FILE));
    if let Some(history) = &history {
        let _ = editor.load_history(history);
    }
    let version = env!("CARGO_PKG_VERSION");
    print_line(&format!("Thalweg {version}. End a statement with a semicolon; Ctrl-D leaves."));

    while let Some(text) = read_statements(&mut editor).map_err(terminal_failed)? {
        let _ = editor.add_history_entry(text.trim_end());
        if let Some(history) = &history {
            let _ = editor.append_history(history);
        }
        if runner.run_script(Script::new(&text)) == Err(Stop::OutputClosed) {
            break;
        }
    }
    Ok(())
}

/// Reads lines until they end a statement. `None` means that the user is leaving.
fn read_statements(editor: &mut DefaultEditor) -> rustyline::Result<Option<String>> {
    let mut text = String::new();
    loop {
        match editor.readline(if text.is_empty() { PROMPT } else { CONTINUATION }) {
            Ok(line) if text.is_empty() && matches!(line.trim(), ".exit" | ".quit") => {
                return Ok(None);
            }
            Ok(line) if text.is_empty() && line.trim().is_empty() => {}
            Ok(line) => {
                text.extend([&line, "\n"]);
                if thalweg::is_complete(&text) {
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
