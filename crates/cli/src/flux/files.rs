//! Finds, reads and rewrites the files that the tools work on.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use thalweg_flux_syntax::packages::Source;

use super::fail;
use crate::diagnostic::{Script, io_error};

pub fn is_flux(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("flux"))
}

/// Calls `work` on each file, on each `.flux` file under a folder, or else on standard input.
/// Returns whether it succeeded for all.
pub fn for_each_script(
    paths: &[PathBuf],
    mut work: impl FnMut(Script, Option<&Path>) -> io::Result<bool>,
) -> io::Result<bool> {
    if paths.is_empty() {
        return work(Script::new(&io::read_to_string(io::stdin())?), None);
    }
    let (mut pending, mut is_well): (Vec<PathBuf>, _) =
        (paths.iter().rev().cloned().collect(), true);
    while let Some(path) = pending.pop() {
        let name = path.to_string_lossy();
        let read = match path.is_dir() {
            true => scripts_and_folders(&path).map(|inner| pending.extend(inner)).map(|()| None),
            false => std::fs::read_to_string(&path).map(Some),
        };
        match read {
            Ok(Some(text)) => {
                is_well &= work(Script { path: Some(&name), ..Script::new(&text) }, Some(&path))?
            }
            Ok(None) => {}
            Err(cause) => is_well = fail(&io_error(format!("cannot read '{name}'"), cause), None),
        }
    }
    Ok(is_well)
}

/// Against the order of the alphabet. Links to folders are not followed, as they may form a ring.
fn scripts_and_folders(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        if !is_hidden
            && (entry.file_type()?.is_dir() || is_flux(&entry.path()) && entry.path().is_file())
        {
            paths.push(entry.path());
        }
    }
    paths.sort_by(|a, b| b.cmp(a));
    Ok(paths)
}

/// The scripts in a folder itself, if there is such a folder.
pub fn sources_in(folder: &Path) -> thalweg::Result<Vec<Source>> {
    let paths =
        scripts_and_folders(folder).unwrap_or_default().into_iter().filter(|it| it.is_file());
    let source = |path: PathBuf| {
        let name = path.to_string_lossy().into_owned();
        let text = std::fs::read_to_string(&path).map_err(|cause| io_error(&name, cause))?;
        Ok(Source { name, text })
    };
    paths.map(source).collect()
}

/// A failure to write leaves the file as it was.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize()?;
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    new.write_all(text.as_bytes())?;
    new.as_file().set_permissions(path.metadata()?.permissions())?;
    Ok(new.persist(path).map(drop)?)
}
