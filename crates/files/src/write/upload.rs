//! `COPY ... TO` a URL: what is written to a temporary folder goes up once it is complete.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use rayon::prelude::*;
use tempfile::TempDir;
use thalweg_exec::Interrupt;
use thalweg_plan::{Result, bail};

use super::staging::{IfNotEmpty, not_empty};
use crate::access::{io_error, walk};
use crate::s3::Object;

pub(super) struct Upload {
    target: Object,
    /// `None` for a single file.
    mode: Option<IfNotEmpty>,
    /// The objects that were under the target.
    earlier: Vec<Object>,
    folder: TempDir,
}

impl Upload {
    pub fn new(target: Object, mode: Option<IfNotEmpty>, interrupt: &Interrupt) -> Result<Upload> {
        if mode.is_none() && target.is_bucket() {
            bail!(InvalidInput, "this is a bucket, and a file needs a name within it");
        }
        let listed = mode.map(|_| target.list(interrupt)).transpose()?.unwrap_or_default();
        if mode == Some(IfNotEmpty::Fail) && !listed.is_empty() {
            return Err(not_empty());
        }
        let earlier = listed.into_iter().map(|listed| listed.object).collect();
        Ok(Upload { target, mode, earlier, folder: tempfile::tempdir().map_err(io_error)? })
    }

    /// Where to write the file or the folder.
    pub fn local_path(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// If it fails, the objects that it added go again. Those that it replaced cannot return.
    pub fn run(self, interrupt: &Interrupt) -> Result<()> {
        let root = self.local_path();
        let Some(mode) = self.mode else { return self.target.upload(&root, interrupt) };
        let earlier: HashSet<String> = self.earlier.iter().map(Object::url).collect();
        let locals: Vec<PathBuf> = walk(&root)?.into_iter().map(|(path, _)| path).collect();
        let mut taken = earlier.clone();
        let mut object_for = |local: &PathBuf| {
            let mut relative = local.strip_prefix(&root).unwrap_or(local).to_owned();
            loop {
                let object = self.target.join(&relative.to_string_lossy())?;
                if mode != IfNotEmpty::Append || taken.insert(object.url()) {
                    return Ok(object);
                }
                relative = with_next_number(&relative);
            }
        };
        let objects = locals.iter().map(&mut object_for).collect::<Result<Vec<_>>>()?;
        let sent =
            objects.par_iter().zip(&locals).try_for_each(|(to, from)| to.upload(from, interrupt));
        let (mut unwanted, kept) = match (&sent, mode) {
            (Err(_), _) => (objects, earlier),
            (Ok(()), IfNotEmpty::Overwrite) => {
                (self.earlier, objects.iter().map(Object::url).collect())
            }
            (Ok(()), _) => return Ok(()),
        };
        unwanted.retain(|object| !kept.contains(&object.url()));
        sent.and(Object::remove_all(&unwanted))
    }
}

/// `data_8.csv.gz` for `data_7.csv.gz`.
fn with_next_number(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, extension) = name.split_once('.').unwrap_or((&name, ""));
    let number: u64 = stem.trim_start_matches("data_").parse().unwrap_or(0);
    path.with_file_name(format!("data_{}.{extension}", number + 1))
}
