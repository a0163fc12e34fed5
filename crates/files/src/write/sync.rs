//! Making new files outlast a crash of the machine.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use parking_lot::Mutex;
use thalweg_plan::{Result, error};

use crate::access::io_error;

/// TUNING: a journal commits the syncs that wait together, so many at once take little longer.
const SYNCS_AT_ONCE: usize = 32;

/// TUNING: so few are done sooner than threads are started.
const SYNCS_IN_TURN: usize = 4;

const MOST_REMEMBERED: usize = 1 << 16;

#[derive(Debug, Default)]
pub(crate) struct Syncer {
    /// The folders whose own names, and all above them, are known to be on disk. Of any other, the
    /// process that made it may not have synced yet.
    durable: Mutex<HashSet<PathBuf>>,
}

impl Syncer {
    /// The paths must be absolute.
    pub fn sync(&self, files: &[PathBuf]) -> Result<()> {
        let folders = || files.iter().filter_map(|file| file.parent());
        let mut all: BTreeSet<&Path> =
            files.iter().map(PathBuf::as_path).chain(folders()).collect();
        let durable = self.durable.lock();
        let doubtful = folders().flat_map(Path::ancestors).filter(|it| !durable.contains(*it));
        let doubtful: BTreeSet<&Path> = doubtful.collect();
        drop(durable);
        all.extend(doubtful.iter().filter_map(|folder| folder.parent()));
        sync_all(&Vec::from_iter(all.into_iter().rev()))?;

        let mut durable = self.durable.lock();
        if durable.len() > MOST_REMEMBERED {
            durable.clear();
        }
        durable.extend(doubtful.into_iter().map(Path::to_owned));
        Ok(())
    }
}

fn sync_all(paths: &[&Path]) -> Result<()> {
    let in_turn = |paths: &[&Path]| paths.iter().copied().try_for_each(sync);
    if paths.len() <= SYNCS_IN_TURN {
        return in_turn(paths);
    }
    std::thread::scope(|scope| {
        let shares = paths.chunks(paths.len().div_ceil(SYNCS_AT_ONCE));
        let workers: Vec<_> = shares.map(|share| scope.spawn(move || in_turn(share))).collect();
        let mut outcomes = workers.into_iter().map(|worker| worker.join());
        outcomes.try_for_each(|it| it.unwrap_or_else(|_| Err(error!(Internal, "a sync panicked"))))
    })
}

fn sync(path: &Path) -> Result<()> {
    use ErrorKind::*;
    let Err(cause) = File::open(path).and_then(|file| file.sync_all()) else { return Ok(()) };
    match cause.kind() {
        // A folder that we may not read, or on a disk that we cannot write, was not made by us.
        PermissionDenied | InvalidInput | ReadOnlyFilesystem | Unsupported if path.is_dir() => {
            Ok(())
        }
        _ => Err(io_error(cause).within(path.display())),
    }
}
