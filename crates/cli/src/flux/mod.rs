//! `thalweg flux`, the tools for Flux scripts, and what the shell needs for Flux.

mod files;
mod session;
mod testing;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::json;
use thalweg::{Error, ErrorKind};
use thalweg_flux_syntax::check::analyze;
use thalweg_flux_syntax::library::Library;
use thalweg_flux_syntax::packages::Packages;
use thalweg_flux_syntax::{Style, parse, parse_recovering};

pub use self::files::is_flux;
use self::files::{for_each_script, replace, sources_in};
pub use self::session::Session;
use crate::diagnostic::{Script, io_error, print_error, print_line, print_warning};

#[derive(Debug, Subcommand)]
pub enum Tool {
    /// Print scripts in the standard layout, or rewrite them
    Fmt {
        /// Files, or folders to search for them [default: standard input]
        paths: Vec<PathBuf>,
        /// Rewrite the files
        #[arg(short, long, requires = "paths")]
        write: bool,
        /// Only name the files that would change, and fail if there are any
        #[arg(long, conflicts_with = "write")]
        check: bool,
        #[command(flatten)]
        layout: Layout,
    },
    /// Find mistakes in syntax, names, arguments and types, without running anything
    Check {
        /// Files, or folders to search for them [default: standard input]
        paths: Vec<PathBuf>,
        /// Print each finding on standard output, as a line of JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a script's syntax tree as JSON
    Ast {
        /// [default: standard input]
        file: Option<PathBuf>,
    },
    /// Run every testcase, each in a new database in memory
    Test(testing::Options),
    /// List the standard library, with types and descriptions
    Builtins {
        /// A package's path, or a member's name [default: all]
        name: Option<String>,
        /// Print each member as a line of JSON
        #[arg(long)]
        json: bool,
    },
    /// Serve an editor on standard input and output
    Lsp {
        #[command(flatten)]
        layout: Layout,
        /// Many editors pass this.
        #[arg(long, hide = true)]
        stdio: bool,
    },
}

#[derive(Debug, Args)]
pub struct Layout {
    /// Break lines that are longer than this
    #[arg(long, value_name = "N", default_value_t = 100)]
    max_line_width: u16,
    /// The width of one level of indentation
    #[arg(long, value_name = "N", default_value_t = 4)]
    indent_width: u8,
    /// Indent with tabs
    #[arg(long)]
    use_tabs: bool,
}

impl Layout {
    fn style(&self) -> Style {
        Style {
            width: self.max_line_width.into(),
            indent: self.indent_width.into(),
            uses_tabs: self.use_tabs,
        }
    }
}

/// Returns whether all went well.
pub fn run(tool: &Tool) -> bool {
    let outcome = match tool {
        Tool::Fmt { paths, write, check, layout } => for_each_script(paths, |script, path| {
            format(script, path.filter(|_| *write), *check, &layout.style())
        }),
        Tool::Check { paths, json } => {
            for_each_script(paths, |script, path| check(script, path, *json))
        }
        Tool::Ast { file } => for_each_script(file.as_slice(), |script, _| print_tree(script)),
        Tool::Test(options) => testing::run(options),
        Tool::Builtins { name, json } => list_library(name.as_deref(), *json),
        Tool::Lsp { layout, .. } => thalweg_flux_lsp::serve(layout.style()).map(|()| true),
    };
    outcome.unwrap_or_else(|cause| {
        cause.kind() == io::ErrorKind::BrokenPipe
            || fail(&Error::new(ErrorKind::Io, cause.to_string()), None)
    })
}

fn fail(error: &Error, script: Option<Script>) -> bool {
    print_error(error, script.map(|script| (script, 0)));
    false
}

fn format(
    script: Script,
    target: Option<&Path>,
    only_checks: bool,
    style: &Style,
) -> io::Result<bool> {
    let text = match thalweg_flux_syntax::format(script.text, style) {
        Ok(text) => text,
        Err(error) => return Ok(fail(&error, Some(script))),
    };
    match (target, only_checks, text == script.text) {
        (None, false, _) => io::stdout().write_all(text.as_bytes())?,
        (.., true) => {}
        (None, true, _) => return writeln!(io::stdout(), "{}", script.name()).map(|()| false),
        (Some(path), ..) => {
            if let Err(cause) = replace(path, &text) {
                return Ok(fail(
                    &io_error(format!("cannot write '{}'", script.name()), cause),
                    None,
                ));
            }
        }
    }
    Ok(true)
}

/// The errors and the warnings.
fn findings(script: Script, path: Option<&Path>) -> thalweg::Result<[Vec<Error>; 2]> {
    let (file, errors) = parse_recovering(script.text);
    if !errors.is_empty() {
        return Ok([errors, Vec::new()]);
    }
    let mut packages = Packages::new(script.text.len(), &|path| sources_in(Path::new(path)));
    packages.import(&file)?;
    if let Some(path) = path.filter(|_| file.is_library()) {
        let mut siblings = sources_in(&path.with_file_name("."))?;
        siblings.retain(|it| Path::new(&it.name).file_name() < path.file_name());
        packages.add("", siblings)?;
    }
    let analysis = analyze(&file, packages.library());
    Ok([analysis.errors, analysis.warnings])
}

fn check(script: Script, path: Option<&Path>, as_json: bool) -> io::Result<bool> {
    let [errors, warnings] =
        findings(script, path).unwrap_or_else(|error| [vec![error], Vec::new()]);
    let findings =
        errors.iter().map(|it| ("error", it)).chain(warnings.iter().map(|it| ("warning", it)));
    for (severity, finding) in findings {
        if as_json {
            let before = &script.text[..finding.span().unwrap_or_default().start];
            let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
            let line = json!({
                "file": script.path, "line": before.matches('\n').count() + 1, "column": column,
                "severity": severity, "message": finding.message(), "hint": finding.hint(),
            });
            writeln!(io::stdout(), "{line}")?;
        } else if severity == "error" {
            fail(finding, Some(script));
        } else {
            print_warning(finding, script);
        }
    }
    Ok(errors.is_empty())
}

fn print_tree(script: Script) -> io::Result<bool> {
    match parse(script.text) {
        Ok(file) => {
            writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&file)?).map(|()| true)
        }
        Err(error) => Ok(fail(&error, Some(script))),
    }
}

fn list_library(wanted: Option<&str>, as_json: bool) -> io::Result<bool> {
    let (library, mut out, mut has_found) = (Library::standard(), io::stdout().lock(), false);
    for path in library.paths() {
        for member in library.package(path).unwrap_or_default() {
            let (name, signature, doc) = (&member.name, &member.signature, &member.doc);
            if wanted.is_some_and(|it| it != path && it != name && it != format!("{path}.{name}")) {
                continue;
            }
            has_found = true;
            match as_json {
                true => writeln!(
                    out,
                    "{}",
                    json!({"package": path, "name": name, "type": signature, "doc": doc})
                )?,
                false => writeln!(out, "{path}.{name}: {signature}\n    {doc}")?,
            }
        }
    }
    if !has_found {
        print_line(&format!("the library has nothing named {}", wanted.unwrap_or_default()));
    }
    Ok(has_found)
}
