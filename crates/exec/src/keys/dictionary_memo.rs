//! Deciding when to work on a dictionary's entries rather than on its rows.

use std::sync::Arc;

use thalweg_vector::Strings;

/// Something worked out from all entries of the dictionary that was seen last.
pub struct DictionaryMemo<T> {
    entries: Option<Arc<Strings>>,
    rows_seen: usize,
    value: Option<T>,
}

impl<T> Default for DictionaryMemo<T> {
    fn default() -> Self {
        DictionaryMemo { entries: None, rows_seen: 0, value: None }
    }
}

impl<T> DictionaryMemo<T> {
    /// The value for `entries`, or `None` if the caller had better handle its `rows` one by one.
    ///
    /// A dictionary may be far larger than the rows that will ever use it. Waiting until as many
    /// rows as entries have come costs at most twice the better choice.
    pub fn get(
        &mut self,
        entries: &Arc<Strings>,
        rows: usize,
        compute: impl FnOnce(&Strings) -> T,
    ) -> Option<&T> {
        const ALWAYS_WORTHWHILE: usize = 256;
        if !self.entries.as_ref().is_some_and(|known| Arc::ptr_eq(known, entries)) {
            *self = DictionaryMemo { entries: Some(entries.clone()), rows_seen: 0, value: None };
        }
        self.rows_seen += rows;
        let is_worthwhile = entries.len() <= self.rows_seen + ALWAYS_WORTHWHILE;
        is_worthwhile.then(|| &*self.value.get_or_insert_with(|| compute(entries)))
    }
}
