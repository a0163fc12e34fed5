//! Tables over files, kept while the files stay as they are.
//!
//! A table holds its files' footers, its sample and its share of the column cache.

use std::sync::Arc;

use parking_lot::Mutex;
use thalweg_exec::{MemoryBudget, Reclaim, SourceTable};
use thalweg_plan::{Result, TableCall};

use crate::access::PinnedFile;

const MOST_TABLES: usize = 1024;

#[derive(Debug)]
pub(crate) struct TableCache {
    memory: Arc<MemoryBudget>,
    /// The longest unused first.
    entries: Mutex<Vec<Entry>>,
}

#[derive(Debug)]
struct Entry {
    call: TableCall,
    files: Vec<PinnedFile>,
    table: Arc<SourceTable>,
}

impl Entry {
    fn answers(&self, call: &TableCall) -> bool {
        let TableCall { name, arguments, options, .. } = &self.call;
        (arguments, name, options) == (&call.arguments, &call.name, &call.options)
    }
}

impl TableCache {
    pub fn new(memory: Arc<MemoryBudget>) -> Arc<TableCache> {
        let cache = Arc::new(TableCache { memory, entries: Mutex::default() });
        cache.memory.add_cache(Arc::<TableCache>::downgrade(&cache));
        cache
    }

    /// The table that `call` gave before, if it named the same `files`, or else a new one.
    pub fn get_or_open(
        &self,
        call: &TableCall,
        files: &[PinnedFile],
        open: impl FnOnce() -> Result<Arc<SourceTable>>,
    ) -> Result<Arc<SourceTable>> {
        let mut entries = self.entries.lock();
        let earlier = entries.iter().rposition(|entry| entry.answers(call));
        // An outdated table lives until the new one is open, which shares its unchanged files.
        let _outdated = match earlier.map(|at| entries.remove(at)) {
            Some(entry) if entry.files == files => {
                let table = entry.table.clone();
                entries.push(entry);
                return Ok(table);
            }
            outdated => outdated,
        };
        drop(entries);
        let table = open()?;
        let mut entries = self.entries.lock();
        if entries.len() >= MOST_TABLES {
            entries.remove(0);
        }
        entries.push(Entry { call: call.clone(), files: files.to_vec(), table: table.clone() });
        Ok(table)
    }
}

impl Reclaim for TableCache {
    fn reclaim(&self, bytes: usize) -> usize {
        let before = self.memory.used();
        let freed = || before.saturating_sub(self.memory.used());
        let is_in_use = |entry: &Entry| Arc::strong_count(&entry.table) > 1;
        self.entries.lock().retain(|entry| freed() >= bytes || is_in_use(entry));
        freed()
    }
}
