//! Which copy of a table to sample, so that planning asks no store that the query will not.

use std::sync::Arc;

use crate::prelude::*;

impl Memo<'_> {
    /// The table to ask what takes a sample to answer about `table`, if any may be asked.
    pub fn sampled(&self, table: TableId) -> Option<Arc<dyn Table>> {
        let own = || Some(self.tables[table.index()].clone());
        let chosen = self.statistics.stand_ins.borrow().get(&table).cloned().unwrap_or_else(own);
        chosen.filter(|_| self.statistics.may_sample.get())
    }

    /// The same for every table, by id.
    pub(super) fn all_sampled(&self) -> Vec<Arc<dyn Table>> {
        let tables = self.tables.iter().zip(0..);
        tables.map(|(own, id)| self.sampled(TableId(id)).unwrap_or_else(|| own.clone())).collect()
    }

    /// Whether reading `table` itself to plan would go farther than the query need.
    pub fn has_stand_in(&self, table: TableId) -> bool {
        self.statistics.stand_ins.borrow().contains_key(&table)
    }

    pub(super) fn choose_stand_ins(&self, root: RelId) {
        let reader = &self.context.options.locality;
        if reader.is_unknown() {
            return;
        }
        let mut read = Map::<TableId, Vec<usize>>::default();
        self.visit(root, Contains::ANYTHING, &mut |_, node| {
            if let Rel::Scan { source: ScanSource::Table(table), columns } = node {
                read.entry(*table).or_default().extend(columns.iter().map(|it| it.position));
            }
        });
        // The nearest and the farthest of a table's localities.
        let distances = |table: &dyn Table| {
            let portions = table.portions(&self.scalars, &Filtered::default());
            let distances = portions.iter().map(|portion| reader.distance_to(&portion.locality));
            distances.minmax_by(f64::total_cmp).into_option().unwrap_or_default()
        };
        let is_plain =
            !self.contains(root, Contains::JOIN) && !self.contains(root, Contains::AGGREGATE);
        let stand_in = |(id, positions): (TableId, Vec<usize>)| {
            let (nearest, farthest) = distances(self.table(id));
            let copies = self.table(id).indexes().into_iter().filter(|index| index.is_copy);
            let covering = copies.filter(|it| positions.iter().all(|at| it.covered.contains(at)));
            let ranked = covering.map(|index| (distances(&*index.rows).1, index.rows));
            match ranked.min_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((distance, copy)) if distance <= nearest && distance < farthest => {
                    Some((id, Some(copy)))
                }
                // Such a scan may end before it gets to the far partitions.
                _ if is_plain && nearest < farthest => Some((id, None)),
                Some((distance, copy)) if distance < farthest => Some((id, Some(copy))),
                _ => None,
            }
        };
        self.statistics.stand_ins.replace(read.into_iter().filter_map(stand_in).collect());
    }
}
