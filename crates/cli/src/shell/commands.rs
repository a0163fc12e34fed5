//! The commands that start with a dot.

use std::cell::Cell;

use clap::ValueEnum;
use thalweg::plan::error;

use super::listings;
use crate::args::{Format, Input};
use crate::diagnostic::print_error;
use crate::runner::{Runner, Stop};

/// Each with its argument and what it does.
const COMMANDS: [(&str, &str, &str); 9] = [
    (".tables", "[PATTERN]", "List tables and views, or those whose names are LIKE the pattern"),
    (".schema", "[PATTERN]", "Show the statements that would create them"),
    (".mode", "[FORMAT]", "Show or set the format of results"),
    (".timer", "on|off", "Print each statement's time"),
    (".read", "FILE", "Run a file of SQL or Flux"),
    (".flux", "", "Take what follows as Flux"),
    (".sql", "", "Take what follows as SQL"),
    (".help", "", "Show this"),
    (".quit", "", "Leave, as Ctrl-D does"),
];

pub fn is_command(text: &str) -> bool {
    text.trim_start()
        .strip_prefix('.')
        .is_some_and(|rest| !rest.starts_with(|it: char| it.is_ascii_digit()))
}

pub fn names() -> Vec<String> {
    COMMANDS.map(|(name, ..)| name.into()).into()
}

pub fn modes() -> Vec<String> {
    let for_people = Format::value_variants().iter().filter(|format| **format != Format::Arrow);
    for_people.map(|format| name_of(*format)).collect()
}

pub fn run(line: &str, runner: &mut Runner, is_flux: &Cell<bool>) -> Result<(), Stop> {
    let (name, argument) = line
        .trim_end_matches(';')
        .split_once(char::is_whitespace)
        .unwrap_or((line.trim_end_matches(';'), ""));
    let argument = argument.trim().trim_matches(['\'', '"']);
    let pattern = if argument.is_empty() { "%" } else { argument };
    match (name, argument) {
        (".tables", _) => {
            return runner.print_text(|connection| listings::tables(connection, pattern));
        }
        (".schema", _) => {
            return runner.print_text(|connection| listings::schema(connection, pattern));
        }
        (".mode", "") => {
            let mode = name_of(runner.printer.format);
            return runner.print_text(|_| Ok(vec![mode]));
        }
        (".mode", _) => {
            match Format::from_str(argument, true).ok().filter(|it| *it != Format::Arrow) {
                Some(format) => runner.printer.format = format,
                None => {
                    print_error(&error!(InvalidInput, "the modes are {}", modes().join(", ")), None)
                }
            }
        }
        (".timer", "on" | "off") => runner.timer = argument == "on",
        (".read", file) if !file.is_empty() => {
            runner.is_flux = is_flux.get();
            return runner.run_input(&Input::File(file.into()));
        }
        (".flux" | ".sql", "") => is_flux.set(name == ".flux"),
        (".help", _) => {
            let lines = COMMANDS.map(|(name, argument, job)| format!("{name:8}{argument:11}{job}"));
            return runner.print_text(|_| Ok(lines.into()));
        }
        (".quit" | ".exit", "") => return Err(Stop::OutputClosed),
        _ => {
            let error = match COMMANDS.iter().find(|command| command.0 == name) {
                Some((_, wanted, _)) => error!(InvalidInput, "write {name} {wanted}"),
                None => error!(InvalidInput, "there is no command {name}")
                    .with_hint(".help lists them")
                    .suggest(name, names()),
            };
            print_error(&error, None);
        }
    }
    Ok(())
}

fn name_of(format: Format) -> String {
    format.to_possible_value().map_or(String::new(), |value| value.get_name().into())
}
