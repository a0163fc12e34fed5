//! The user's own packages. A package is those files of a folder that have a package clause, and
//! each sees the names of the ones before it in the alphabet.

use thalweg_plan::{Error, Result, bail, with_stack};

use crate::ast::File;
use crate::check::analyze;
use crate::library::Library;
use crate::{parse, parse_recovering};

pub struct Source {
    /// The file's path.
    pub name: String,
    pub text: String,
}

/// Gives the Flux files in the folder that an import names, or none if there is no such folder.
pub type Finder<'a> = &'a dyn Fn(&str) -> Result<Vec<Source>>;

/// What a script imports, directly or not, parsed and checked.
///
/// A function of a package can fail while the script runs. So that its error can be placed, the
/// spans of each file start beyond those of the script and of the files before it.
pub struct Packages<'a> {
    find: Finder<'a>,
    library: Library,
    /// Each after those that it imports.
    loaded: Vec<(String, Vec<File>)>,
    /// The packages that wait for the one being loaded.
    waiting: Vec<String>,
    /// Each with the offset of its spans.
    sources: Vec<(usize, Source)>,
    end: usize,
}

impl<'a> Packages<'a> {
    pub fn new(script_length: usize, find: Finder<'a>) -> Packages<'a> {
        let (library, loaded, waiting, sources) = Default::default();
        Packages { find, library, loaded, waiting, sources, end: script_length + 1 }
    }

    pub fn library(&self) -> &Library {
        &self.library
    }

    /// Each package's path and files, after those that it imports.
    pub fn loaded(&self) -> &[(String, Vec<File>)] {
        &self.loaded
    }

    /// Loads what a file imports. A package that is not found is left for the checker to report.
    pub fn import(&mut self, file: &File) -> Result<()> {
        for import in &file.imports {
            let path = &*import.path.name;
            let is_known =
                Library::standard().package(path).or(self.library.package(path)).is_some();
            if !is_known && is_local(path) {
                let added =
                    (self.find)(path).and_then(|sources| with_stack(|| self.add(path, sources)));
                added.map_err(|error| error.at(import.path.span))?;
            }
        }
        Ok(())
    }

    /// Loads a package from its folder's files.
    pub fn add(&mut self, path: &str, mut sources: Vec<Source>) -> Result<()> {
        if self.waiting.iter().any(|it| it == path) {
            bail!(Binder, "packages import each other: {} -> {path}", self.waiting.join(" -> "));
        }
        sources.retain(|source| parse_recovering(&source.text).0.is_library());
        sources.sort_by(|a, b| a.name.cmp(&b.name));
        self.waiting.push(path.into());
        let (mut files, mut members) = (Vec::new(), Vec::new());
        for source in sources {
            let padded = " ".repeat(self.end) + &source.text;
            self.sources.push((self.end, source));
            self.end = padded.len() + 1;
            let file = parse(&padded).and_then(|file| self.import(&file).map(|()| file));
            let file = file.map_err(|error| self.placed(error))?;
            let mut visible = self.library.clone();
            visible.extend("", members.iter().cloned());
            let mut analysis = analyze(&file, &visible);
            if let Some(error) = analysis.errors.drain(..).next() {
                return Err(self.placed(error));
            }
            members.splice(..0, analysis.exports(&padded));
            files.push(file);
        }
        self.waiting.pop();
        if !files.is_empty() {
            self.library.extend(path.to_owned(), members);
            self.loaded.push((path.into(), files));
        }
        Ok(())
    }

    /// If an error is in a package's file, says in its message where.
    pub fn placed(&self, error: Error) -> Error {
        let at = error.span().map_or(0, |span| span.start);
        match self.sources.iter().rfind(|(start, _)| *start <= at) {
            Some((start, Source { name, text })) => {
                let line = text.bytes().take(at - start).filter(|&byte| byte == b'\n').count() + 1;
                error.without_span().within(format_args!("{name}, line {line}"))
            }
            None => error,
        }
    }
}

/// Whether a path names a folder under the working directory, and nothing else.
fn is_local(path: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || "_-. ".contains(c);
    path.split('/')
        .all(|part| !part.is_empty() && !part.starts_with('.') && part.chars().all(is_plain))
}
