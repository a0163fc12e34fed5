//! Stamps the indexes that a commit leaves current.

use thalweg_plan::Result;

use super::Commit;
use crate::indexes::stamp::{Stamp, are_untouched};
use crate::indexes::upkeep::{Upkeep, Work};

impl Commit<'_> {
    /// Comes last, when all files have their ids.
    pub(super) fn stamp_indexes(&mut self) -> Result<()> {
        let (through, next_file_id) = (self.snapshot.id, self.snapshot.next_file_id);
        for &Upkeep { index, table, work } in &self.transaction.upkeep {
            let (from, rows) = match work {
                Work::Built { rows } => (through, rows),
                Work::Followed { since, growth } => {
                    let Some(last) = Stamp::read(self.sql, index)? else { continue };
                    // Another program may have written since either we or the stamp last looked.
                    let known = last.through.max(self.transaction.snapshot.id);
                    if !are_untouched(self.sql, [index, table], known, self.previous.id)? {
                        continue;
                    }
                    (last.from.max(since), last.rows.saturating_add_signed(growth))
                }
            };
            let index = self.id(index);
            Stamp { from, through, rows, next_file_id }.write(self.sql, index)?;
        }
        Ok(())
    }
}
