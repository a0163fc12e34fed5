//! Files that a table format names one by one: it writes each once, and later removes it.
//!
//! A path here is never a pattern. It may be an `s3://` URL.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;

use tempfile::TempDir;
use thalweg_exec::Interrupt;
use thalweg_plan::{Result, error};

use crate::access::{Access, PinnedFile, blame, for_each_file, io_error, walk};
use crate::format::Format;
use crate::parquet::ParquetOptions;
use crate::s3::{Object, is_url};
use crate::{Files, Output, ParquetFile};

#[derive(Clone, Debug)]
pub struct StoredEntry {
    pub path: String,
    /// Since 1970.
    pub modified_micros: i64,
}

/// A Parquet file that is being written.
pub struct Draft {
    path: String,
    local: PathBuf,
    /// For an object, which is written to a temporary folder first.
    upload: Option<(Object, TempDir)>,
}

impl Files {
    /// Whether the policy lets a statement use a path or a URL.
    pub fn check(&self, path: &str, access: Access) -> Result<()> {
        self.policy().check(path.as_ref(), access)
    }

    /// Whether the policy lets a statement connect to a host.
    pub fn check_host(&self, host: &str) -> Result<()> {
        self.policy().check_host(host)
    }

    /// A file of `len` bytes. It stays open for later statements, as long as memory allows.
    pub fn open_stored(
        &self,
        path: &str,
        len: u64,
        interrupt: &Interrupt,
    ) -> Result<Arc<ParquetFile>> {
        let pinned = self.pin(path, len)?;
        let file = self.parquet().open(&pinned, ParquetOptions::default(), interrupt);
        let file = file.map_err(|error| pinned.blame(error))?;
        self.kept().keep(path, &file);
        Ok(file)
    }

    /// Lets a file close as soon as no statement uses it.
    pub fn close_stored(&self, path: &str) {
        self.kept().forget(path);
    }

    /// Likewise, every file anywhere under a folder, whose path ends in a slash.
    pub fn close_stored_under(&self, folder: &str) {
        self.kept().forget_under(folder);
    }

    /// All of a file of `len` bytes.
    pub fn read_stored(&self, path: &str, len: u64, interrupt: &Interrupt) -> Result<Vec<u8>> {
        let pinned = self.pin(path, len)?;
        let bytes = pinned.open(interrupt).and_then(|file| file.read_vec(0, file.len() as usize));
        bytes.map_err(|error| pinned.blame(error))
    }

    /// The Parquet files that a path, a pattern or a folder names, as for `read_parquet`.
    pub fn open_matching(
        &self,
        pattern: &str,
        interrupt: &Interrupt,
    ) -> Result<Vec<Arc<ParquetFile>>> {
        let files = self.list(pattern, Format::Parquet, interrupt)?;
        let open = |file: &_| self.parquet().open(file, ParquetOptions::default(), interrupt);
        for_each_file(&files, interrupt, open)
    }

    /// Every file anywhere under a folder, which need not exist. Links are left out.
    pub fn list_stored(&self, folder: &str) -> Result<Vec<StoredEntry>> {
        if is_url(folder) {
            let listed = self.object(folder, Access::Read)?.list(&Interrupt::default());
            let entries = listed.map_err(|error| error.within(folder))?.into_iter();
            let entries = entries.map(|it| StoredEntry {
                path: it.object.url(),
                modified_micros: it.modified_micros,
            });
            return Ok(entries.collect());
        }
        self.check(folder, Access::Read)?;
        let entry = |(path, metadata): (PathBuf, fs::Metadata)| StoredEntry {
            path: path.to_string_lossy().into_owned(),
            modified_micros: metadata.mtime() * 1_000_000 + metadata.mtime_nsec() / 1000,
        };
        Ok(walk(folder.as_ref())?.into_iter().map(entry).collect())
    }

    /// Removes as many as it can, and reports the first failure. A missing file is none.
    pub fn remove(&self, paths: &[String]) -> Result<()> {
        let mut objects = Vec::new();
        let mut remove = |path: &String| {
            self.kept().forget(path);
            if is_url(path) {
                return self.object(path, Access::Write).map(|object| objects.push(object));
            }
            self.check(path, Access::Write)?;
            match fs::remove_file(path) {
                Err(cause) if cause.kind() != ErrorKind::NotFound => {
                    Err(io_error(cause).within(path))
                }
                _ => Ok(()),
            }
        };
        let outcomes: Vec<_> = paths.iter().map(&mut remove).collect();
        outcomes.into_iter().chain([Object::remove_all(&objects)]).collect()
    }

    /// Starts a file at a path that is not in use, and makes its folders.
    pub fn draft(&self, path: &str) -> Result<(Draft, Output)> {
        self.check(path, Access::Write)?;
        let upload =
            || Ok((self.object(path, Access::Write)?, tempfile::tempdir().map_err(io_error)?));
        let upload: Option<Result<_>> = is_url(path).then(upload);
        let upload = upload.transpose()?;
        let local = upload.as_ref().map_or(path.into(), |(_, folder)| folder.path().join("draft"));
        let output = Output::create(&local).map_err(|cause| io_error(cause).within(path))?;
        Ok((Draft { path: path.to_owned(), local, upload }, output))
    }

    /// Puts a draft whose bytes are all written in its place. What it returns is good only for
    /// its footer. A local file may not outlast a crash until it is [synced](Self::sync).
    pub fn publish(&self, draft: Draft, interrupt: &Interrupt) -> Result<Arc<ParquetFile>> {
        let publish = || {
            let pinned = PinnedFile::new(&draft.local, &draft.local.metadata().map_err(io_error)?);
            let file = self.parquet().open(&pinned, ParquetOptions::default(), interrupt)?;
            draft
                .upload
                .iter()
                .try_for_each(|(object, _)| object.upload(&draft.local, interrupt))?;
            Ok(file)
        };
        publish().map_err(|error| blame(&draft.path, error))
    }

    /// Returns once the files, and their names in all folders above them, are on disk.
    pub fn sync(&self, paths: &[String]) -> Result<()> {
        let local = paths.iter().filter(|path| !is_url(path)).map(std::path::absolute);
        let local: Vec<PathBuf> = local.collect::<io::Result<_>>().map_err(io_error)?;
        self.syncer().sync(&local)
    }

    pub(crate) fn pin(&self, path: &str, len: u64) -> Result<PinnedFile> {
        if is_url(path) {
            return Ok(PinnedFile::of_object(self.object(path, Access::Read)?, len, None));
        }
        self.check(path, Access::Read)?;
        let metadata = fs::metadata(path).map_err(|cause| io_error(cause).within(path))?;
        if !metadata.is_file() {
            return Err(error!(Io, "{path}: not a regular file"));
        }
        Ok(PinnedFile::new(path.as_ref(), &metadata))
    }
}
