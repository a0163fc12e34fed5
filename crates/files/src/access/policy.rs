//! Which paths statements may read and write.

use std::path::{Component, Path, PathBuf};

use thalweg_plan::{Result, bail};

/// Every path passes here before it is listed, read or written. The default allows all.
#[derive(Clone, Debug, Default)]
pub struct AccessPolicy {
    /// Absolute, and free of links. `None` means anywhere.
    folders: Option<Vec<PathBuf>>,
    read_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

impl AccessPolicy {
    /// Allows only what lies under `folders`, once links are followed. With none, nothing does.
    pub fn within(folders: impl IntoIterator<Item = impl AsRef<Path>>) -> AccessPolicy {
        let folders = folders.into_iter().filter_map(|folder| resolve(folder.as_ref()));
        AccessPolicy { folders: Some(folders.collect()), read_only: false }
    }

    pub fn read_only(self) -> AccessPolicy {
        AccessPolicy { read_only: true, ..self }
    }

    pub fn check(&self, path: &Path, access: Access) -> Result<()> {
        if self.read_only && access == Access::Write {
            bail!(Io, "{}: this database may not write files", path.display());
        }
        if !self.allows(path) {
            bail!(Io, "{}: outside the folders that this database may use", path.display());
        }
        Ok(())
    }

    pub(super) fn allows(&self, path: &Path) -> bool {
        self.folders.as_ref().is_none_or(|folders| {
            resolve(path).is_some_and(|path| folders.iter().any(|folder| path.starts_with(folder)))
        })
    }
}

/// Where `path` leads, also if its last parts do not exist yet.
fn resolve(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    let rest = path.strip_prefix(existing).ok()?;
    let stays_below = rest.components().all(|part| matches!(part, Component::Normal(_)));
    stays_below.then_some(existing.canonicalize().ok()?.join(rest))
}
