//! The files that a path or a pattern names.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use thalweg_exec::Interrupt;
use thalweg_plan::{Result, bail, error};

use super::{Access, AccessPolicy, PinnedFile, blame, io_error};
use crate::s3::{Listed, Object};

/// Starts the names of files and folders that are still being written.
pub(crate) const STAGING_PREFIX: &str = ".thalweg-";

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// The file at `pattern`, the files that it matches, or those under that folder whose names
/// `is_data` accepts. They come sorted by path, and there is at least one.
pub(crate) fn list(
    policy: &AccessPolicy,
    pattern: &str,
    is_data: impl Fn(&str) -> bool,
    interrupt: &Interrupt,
) -> Result<Vec<PinnedFile>> {
    let pattern = &*expand_home(pattern);
    let path = Path::new(pattern);
    let is_literal = |part: &&Path| !part.to_string_lossy().contains(WILDCARDS);
    let root = path.ancestors().find(is_literal).filter(|root| !root.as_os_str().is_empty());
    policy.check(root.unwrap_or(Path::new(".")), Access::Read)?;
    let paths = match path.metadata() {
        Ok(metadata) if metadata.is_dir() => {
            let mut paths = matches(&format!("{}/**/*", glob::Pattern::escape(pattern)))?;
            paths.retain(|found| !is_auxiliary(found, path) && is_data(&found.to_string_lossy()));
            paths
        }
        Ok(metadata) if metadata.file_type().is_fifo() => {
            return Ok(vec![
                PinnedFile::of_pipe(path, interrupt).map_err(|error| blame(pattern, error))?,
            ]);
        }
        Ok(metadata) if !metadata.is_file() => bail!(Io, "{pattern}: not a regular file"),
        Ok(_) => vec![path.to_owned()],
        Err(_) if pattern.contains(WILDCARDS) => matches(pattern)?,
        Err(cause) => return Err(io_error(cause).within(pattern)),
    };
    let mut files = Vec::with_capacity(paths.len());
    for path in paths {
        interrupt.check()?;
        if !policy.allows(&path) {
            bail!(Permission, "{pattern}: leads outside the folders that this database may use");
        }
        let metadata = path.metadata().map_err(|cause| io_error(cause).within(path.display()))?;
        files.extend(metadata.is_file().then(|| PinnedFile::new(&path, &metadata)));
    }
    if files.is_empty() {
        bail!(Io, "{pattern}: no file matches");
    }
    files.iter().for_each(PinnedFile::let_settle);
    Ok(files)
}

/// As [`list`], for a URL. `locate` finds the object or the prefix at one.
pub(crate) fn list_objects(
    locate: impl Fn(&str) -> Result<Object>,
    pattern: &str,
    is_data: impl Fn(&str) -> bool,
    interrupt: &Interrupt,
) -> Result<Vec<PinnedFile>> {
    let literal = pattern.split(WILDCARDS).next().unwrap_or_default();
    let is_pattern = literal.len() < pattern.len();
    let root = if is_pattern { literal.trim_end_matches(|letter| letter != '/') } else { pattern };
    let object = locate(root)?;
    let find = || {
        let is_folder = root.ends_with('/') || object.url().ends_with('/');
        if !is_folder && let Some(found) = object.head(interrupt)? {
            return Ok(vec![found]);
        }
        let glob =
            glob::Pattern::new(&completed(pattern)).map_err(|it| error!(InvalidInput, "{it}"))?;
        let options =
            glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        let mut found = object.list(interrupt)?;
        found.retain(|found| match found.object.url() {
            url if is_pattern => glob.matches_with(&url, options),
            url => !is_auxiliary(url.as_ref(), root.as_ref()) && is_data(&url),
        });
        if found.is_empty() { Err(error!(Io, "no file matches")) } else { Ok(found) }
    };
    let pin = |found: Listed| PinnedFile::of_object(found.object, found.len, found.tag.as_deref());
    Ok(find().map_err(|error| blame(pattern, error))?.into_iter().map(pin).collect())
}

/// The regular files anywhere under a folder, which need not exist. Links are not followed.
pub(crate) fn walk(root: &Path) -> Result<Vec<(PathBuf, Metadata)>> {
    // Another process may remove a file or a folder at any moment.
    fn if_there<T>(outcome: io::Result<T>, path: &Path) -> Result<Option<T>> {
        match outcome {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            outcome => outcome.map(Some).map_err(|cause| io_error(cause).within(path.display())),
        }
    }
    let (mut files, mut folders) = (Vec::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in if_there(folder.read_dir(), &folder)?.into_iter().flatten() {
            let path = entry.map_err(io_error)?.path();
            match if_there(path.symlink_metadata(), &path)? {
                Some(metadata) if metadata.is_dir() => folders.push(path),
                Some(metadata) if metadata.is_file() => files.push((path, metadata)),
                _ => {}
            }
        }
    }
    files.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(files)
}

/// Works on the files in parallel. Of several errors it reports the first file's, and names that.
pub(crate) fn for_each_file<T: Send>(
    files: &[PinnedFile],
    interrupt: &Interrupt,
    work: impl Fn(&PinnedFile) -> Result<T> + Send + Sync,
) -> Result<Vec<T>> {
    let work = |file: &PinnedFile| {
        interrupt.check().and_then(|()| work(file).map_err(|error| file.blame(error)))
    };
    match files {
        [only] => Ok(vec![work(only)?]),
        _ => files.par_iter().map(work).collect::<Vec<_>>().into_iter().collect(),
    }
}

/// Replaces a leading `~` with the user's folder.
pub(crate) fn expand_home(path: &str) -> String {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => format!("{}/{rest}", home.display()),
        _ => path.to_owned(),
    }
}

/// In DuckDB a final `**` matches files too.
fn completed(pattern: &str) -> String {
    if pattern.ends_with("**") { format!("{pattern}/*") } else { pattern.to_owned() }
}

fn matches(pattern: &str) -> Result<Vec<PathBuf>> {
    let found = glob::glob(&completed(pattern))
        .map_err(|cause| error!(InvalidInput, "{pattern}: {cause}"))?;
    let mut paths = found.collect::<Result<Vec<_>, _>>().map_err(io_error)?;
    paths
        .retain(|path| !path.iter().any(|part| part.to_string_lossy().starts_with(STAGING_PREFIX)));
    paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(paths)
}

/// Whether `path` is one of the hidden or temporary files that writers leave under a folder.
fn is_auxiliary(path: &Path, folder: &Path) -> bool {
    let below = path.strip_prefix(folder).unwrap_or(Path::new(""));
    below
        .iter()
        .map(|part| part.to_string_lossy())
        .any(|part| part.starts_with('.') || (part.starts_with('_') && !part.contains('=')))
}
