//! Files and folders that appear only once they are complete.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempDir, TempPath};
use thalweg_plan::{Error, Result, bail, error};

use super::Output;
use crate::access::{Access, AccessPolicy, STAGING_PREFIX, io_error};

fn builder(mode: u32) -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(STAGING_PREFIX).permissions(Permissions::from_mode(mode));
    builder
}

fn parent(path: &Path) -> Result<&Path> {
    let parent =
        path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if !parent.is_dir() {
        bail!(Io, "there is no folder {}", parent.display());
    }
    Ok(parent)
}

pub(super) struct StagedFile {
    /// The hidden file and its final path. A pipe or a device is written directly.
    rename: Option<(TempPath, PathBuf)>,
}

impl StagedFile {
    pub fn create(path: &Path) -> Result<(StagedFile, File)> {
        let existing = path.metadata().ok();
        if let Some(existing) = &existing {
            // A rename would replace even a file that may not be written.
            let file = File::options().append(true).open(path).map_err(io_error)?;
            if !existing.is_file() || path.starts_with("/dev") {
                return Ok((StagedFile { rename: None }, file));
            }
        }
        let path = path.canonicalize().unwrap_or(path.to_owned());
        let mode = existing.map_or(0o666, |existing| existing.permissions().mode() & 0o777);
        let (file, hidden) =
            builder(mode).tempfile_in(parent(&path)?).map_err(io_error)?.into_parts();
        Ok((StagedFile { rename: Some((hidden, path)) }, file))
    }

    pub fn commit(self) -> Result<()> {
        self.rename.map_or(Ok(()), |(hidden, path)| hidden.persist(path).map_err(io_error))
    }
}

/// What becomes of the files that a folder holds already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum IfNotEmpty {
    Fail,
    /// All are removed.
    Overwrite,
    /// Those of the same names are replaced.
    Merge,
    /// New files get names that are free.
    Append,
}

pub(super) fn not_empty() -> Error {
    error!(Io, "the folder is not empty").with_hint("add OVERWRITE, OVERWRITE_OR_IGNORE or APPEND")
}

pub(super) struct StagedFolder {
    hidden: TempDir,
    target: PathBuf,
    /// Whether the target exists, and the hidden folder is within it.
    is_inside: bool,
    mode: IfNotEmpty,
    policy: AccessPolicy,
    /// Relative to either folder.
    files: Vec<PathBuf>,
}

impl StagedFolder {
    pub fn create(target: &Path, mode: IfNotEmpty, policy: AccessPolicy) -> Result<StagedFolder> {
        let is_inside = target.exists();
        if is_inside
            && fs::read_dir(target).map_err(io_error)?.next().is_some()
            && mode == IfNotEmpty::Fail
        {
            return Err(not_empty());
        }
        let home = if is_inside { target } else { parent(target)? };
        let hidden = builder(0o777).tempdir_in(home).map_err(io_error)?;
        Ok(StagedFolder {
            hidden,
            target: target.to_owned(),
            is_inside,
            mode,
            policy,
            files: Vec::new(),
        })
    }

    /// A new file in `folder`, named by the first number from `next` on that is free.
    pub fn create_file(
        &mut self,
        folder: &Path,
        next: &mut usize,
        name: impl Fn(usize) -> String,
    ) -> Result<Output> {
        let file = loop {
            let file = folder.join(name(*next));
            *next += 1;
            if self.mode != IfNotEmpty::Append || !self.target.join(&file).exists() {
                break file;
            }
        };
        self.policy.check(&self.target.join(&file), Access::Write)?;
        let created = Output::create(&self.hidden.path().join(&file));
        let created = created.map_err(|cause| io_error(cause).within(folder.display()))?;
        self.files.push(file);
        Ok(created)
    }

    pub fn commit(mut self) -> Result<()> {
        if !self.is_inside {
            fs::rename(self.hidden.path(), &self.target).map_err(io_error)?;
            self.hidden.disable_cleanup(true);
            return Ok(());
        }
        let mut replaced = builder(0o700).tempdir_in(&self.target).map_err(io_error)?;
        let mut moves = Vec::new();
        let outcome = self.move_in(replaced.path(), &mut moves);
        for (from, to) in moves.iter().rev().filter(|_| outcome.is_err()) {
            if fs::rename(to, from).is_err() {
                // Whatever cannot be put back is at least not deleted.
                replaced.disable_cleanup(true);
            }
        }
        outcome.map_err(io_error)
    }

    /// Moves what must go into `replaced`, and the new files in, and lists the moves made.
    fn move_in(&self, replaced: &Path, moves: &mut Vec<(PathBuf, PathBuf)>) -> io::Result<()> {
        let mut old = Vec::new();
        match self.mode {
            IfNotEmpty::Overwrite => {
                for entry in fs::read_dir(&self.target)? {
                    let entry = entry?;
                    let is_staged = entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX);
                    old.extend((!is_staged).then(|| entry.path()));
                }
            }
            IfNotEmpty::Merge => old.extend(
                self.files.iter().map(|file| self.target.join(file)).filter(|path| path.is_file()),
            ),
            IfNotEmpty::Fail | IfNotEmpty::Append => {}
        }
        let out = old
            .into_iter()
            .enumerate()
            .map(|(number, path)| (path, replaced.join(number.to_string())));
        let new =
            self.files.iter().map(|file| (self.hidden.path().join(file), self.target.join(file)));
        for (from, to) in out.chain(new) {
            if to.exists() {
                return Err(io::Error::other(format!("{} is in the way", to.display())));
            }
            to.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::rename(&from, &to)?;
            moves.push((from, to));
        }
        Ok(())
    }
}
