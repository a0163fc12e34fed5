//! Tells the optimizer of the foreign keys that a query's tables keep.

use thalweg_plan::{Reference, StoredTable, TableId};

use crate::binder::Binder;

impl Binder<'_> {
    /// For the table that is scanned next. Only those in a FROM clause are noted: the checks of a
    /// change scan theirs while a foreign key may be broken.
    pub(super) fn note_references(&mut self, table: &StoredTable) {
        let child = TableId(self.ir.tables.len() as u32);
        for key in &table.definition.foreign_keys {
            let name = key.table.as_ref().unwrap_or(&table.name);
            // Another database changes its rows with no regard to this one's.
            if name.first() == table.name.first()
                && let Ok(parent) = self.context.catalog.stored_table(name)
            {
                let columns =
                    key.columns.iter().copied().zip(key.referenced.iter().copied()).collect();
                self.ir.references.push(Reference { child, parent: parent.rows, columns });
            }
        }
    }
}
