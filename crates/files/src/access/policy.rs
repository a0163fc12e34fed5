//! Which paths statements may read and write.

use std::path::{Component, Path, PathBuf};

use thalweg_plan::{Result, bail};

use crate::s3::is_url;

/// Every path passes here before it is listed, read or written. The default allows all.
#[derive(Clone, Debug, Default)]
pub struct AccessPolicy {
    /// Absolute, and free of links. `None` means anywhere.
    folders: Option<Vec<PathBuf>>,
    /// If `folders` are set, the only hosts that may be connected to.
    hosts: Vec<String>,
    read_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

impl AccessPolicy {
    /// Allows only what lies under `folders`, once links are followed. With none, nothing does.
    /// A folder may be a URL such as `s3://bucket/data`.
    pub fn within(folders: impl IntoIterator<Item = impl AsRef<Path>>) -> AccessPolicy {
        let folders = folders.into_iter().filter_map(|folder| resolve(folder.as_ref()));
        AccessPolicy { folders: Some(folders.collect()), ..AccessPolicy::default() }
    }

    /// A policy that names folders allows connections only to these hosts, and to Amazon's S3.
    pub fn with_hosts(self, hosts: impl IntoIterator<Item = impl Into<String>>) -> AccessPolicy {
        AccessPolicy { hosts: hosts.into_iter().map(Into::into).collect(), ..self }
    }

    pub fn check_host(&self, host: &str) -> Result<()> {
        if self.folders.is_some() && !self.hosts.iter().any(|it| it.eq_ignore_ascii_case(host)) {
            bail!(Permission, "{host}: not among the hosts that this database may use");
        }
        Ok(())
    }

    pub fn read_only(self) -> AccessPolicy {
        AccessPolicy { read_only: true, ..self }
    }

    pub fn check(&self, path: &Path, access: Access) -> Result<()> {
        if self.read_only && access == Access::Write {
            bail!(Permission, "{}: this database may not write files", path.display());
        }
        if !self.allows(path) {
            bail!(Permission, "{}: outside the folders that this database may use", path.display());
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
    if path.to_str().is_some_and(is_url) {
        let stays_below = path.components().all(|part| matches!(part, Component::Normal(_)));
        return stays_below.then(|| path.to_owned());
    }
    let path = std::path::absolute(path).ok()?;
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    let rest = path.strip_prefix(existing).ok()?;
    let stays_below = rest.components().all(|part| matches!(part, Component::Normal(_)));
    stays_below.then_some(existing.canonicalize().ok()?.join(rest))
}
