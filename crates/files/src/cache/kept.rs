//! Parquet files that stay open between statements although no table holds on to them.
//!
//! A lake's table is made anew at each commit, yet most of its files stay, and with them their
//! footers and their cached columns.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use thalweg_exec::{MemoryBudget, Reclaim};

use crate::parquet::ParquetFile;

const MOST_FILES: usize = 1 << 16;

#[derive(Debug)]
pub(crate) struct KeptFiles {
    memory: Arc<MemoryBudget>,
    by_path: Mutex<HashMap<String, Arc<ParquetFile>>>,
}

impl KeptFiles {
    pub fn new(memory: Arc<MemoryBudget>) -> Arc<KeptFiles> {
        let kept = Arc::new(KeptFiles { memory, by_path: Mutex::default() });
        kept.memory.add_cache(Arc::<KeptFiles>::downgrade(&kept));
        kept
    }

    pub fn keep(&self, path: &str, file: &Arc<ParquetFile>) {
        let mut files = self.by_path.lock();
        if files.get(path).is_some_and(|known| Arc::ptr_eq(known, file)) {
            return;
        }
        if files.len() >= MOST_FILES {
            // Dropping any half leaves a repeated scan of more files some of its hits.
            let mut is_kept = false;
            files.retain(|_, _| {
                is_kept = !is_kept;
                is_kept
            });
        }
        files.insert(path.to_owned(), file.clone());
    }

    pub fn forget(&self, path: &str) {
        self.by_path.lock().remove(path);
    }

    pub fn forget_under(&self, folder: &str) {
        self.by_path.lock().retain(|path, _| !path.starts_with(folder));
    }
}

impl Reclaim for KeptFiles {
    fn reclaim(&self, bytes: usize) -> usize {
        let before = self.memory.used();
        let freed = || before.saturating_sub(self.memory.used());
        self.by_path.lock().retain(|_, file| freed() >= bytes || Arc::strong_count(file) > 1);
        freed()
    }
}
