//! When an operator spills, and in what parts it reads its rows back.

use crate::MemoryBudget;

impl MemoryBudget {
    /// Whether an operator that holds `held` bytes, and will need `to_come` more to finish, may go on
    /// in memory. Caches give way first. Always true if spilling is off.
    ///
    /// It must leave as much free as it holds, so that no operator starves those after it. It must
    /// also leave a quarter of the limit, in which scans and the spilled operators work.
    pub fn may_keep(&self, held: usize, to_come: usize) -> bool {
        // TUNING: writing out less frees too little to matter.
        let is_trifle = held + to_come <= (self.limit() / 64).min(1 << 20);
        let fits = held <= self.spill_space().threshold()
            && (is_trifle || self.make_room(held.max(self.limit() / 4) + to_come));
        fits || self.spill_space().directory().is_none()
    }

    /// The memory for each of `workers` that work on spilled rows at once.
    pub fn part_bytes(&self, workers: usize) -> usize {
        let limit = self.limit();
        self.make_room(limit / 4);
        let free = limit.saturating_sub(self.used());
        ((free / 3).clamp(limit / 64, limit / 6) / workers)
            .min(self.spill_space().threshold())
            .max(1)
    }
}
