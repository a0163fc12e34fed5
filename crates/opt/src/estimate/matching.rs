//! Estimates of joins from samples, which see common keys and filters that correlate across tables.

use std::rc::Rc;

use super::Matches;
use crate::prelude::*;

/// A relation that another is joined to, with pairs of that one's key and its own.
pub type Joined = (RelId, Vec<(ScalarId, ScalarId)>);

/// A relation that is a table's rows, less those that some predicates reject.
struct FilteredScan<'a> {
    table: TableId,
    columns: &'a [ScanColumn],
    filter: Filtered,
}

impl Memo<'_> {
    /// The rows of the table that `rel` scans and filters, if it does no more.
    pub fn scanned_rows(&self, rel: RelId) -> Option<f64> {
        Some(self.table(self.as_filtered_scan(rel)?.table).estimate_rows())
    }

    /// How the sampled rows of `hub` match each of `joined`.
    pub fn matching(&self, hub: RelId, joined: &[Joined]) -> Option<Rc<Matching>> {
        let question = (hub, joined.to_vec());
        if let Some(answer) = self.statistics.matchings.borrow().get(&question) {
            return answer.clone();
        }
        let answer = self.ask_for_matching(hub, joined).map(Rc::new);
        self.statistics.matchings.borrow_mut().insert(question, answer.clone());
        answer
    }

    /// How the rows of `left` match `right` on `keys`, taking them to be like those of the table
    /// that their keys come from.
    pub(super) fn sampled_matches(
        &self,
        mut left: RelId,
        right: RelId,
        keys: Vec<(ScalarId, ScalarId)>,
    ) -> Option<Matches> {
        let read = self.columns_in(&keys.iter().map(|key| key.0).collect_vec());
        let first = read.iter().next()?;
        while self.as_filtered_scan(left).is_none() {
            let (Rel::Filter { .. } | Rel::Project { .. } | Rel::Join { .. }) = self[left] else {
                return None;
            };
            left = self.input_with(&self[left], first)?;
        }
        let matching = self.matching(left, &[(right, keys)])?;
        let sampled: usize = matching.kinds.iter().map(|kind| kind.rows).sum();
        let matched = matching.kinds.iter().find(|kind| kind.matches[0] > 0.0)?;
        let share = matched.rows as f64 / sampled as f64;
        Some(Matches { per_row: share * matched.matches[0], share, is_sampled: true })
    }

    fn ask_for_matching(&self, hub: RelId, joined: &[Joined]) -> Option<Matching> {
        let hub = self.as_filtered_scan(hub).filter(|_| self.statistics.may_sample.get())?;
        let partner = |(number, (rel, keys)): (usize, &Joined)| {
            let scan = self.as_filtered_scan(*rel)?;
            let positions = |&(own, theirs): &(ScalarId, ScalarId)| {
                self.position_in(&hub, own).zip(self.position_in(&scan, theirs))
            };
            let keys = keys.iter().map(positions).collect::<Option<_>>()?;
            Some((number, Partner { table: scan.table, filter: scan.filter, keys }))
        };
        let (numbers, partners): (Vec<_>, Vec<_>) =
            joined.iter().enumerate().filter_map(partner).take(Partner::MOST).unzip();
        partners.first()?;
        let (table, scalars) = (self.sampled(hub.table)?, self.scalars_with_values());
        let mut matching =
            table.estimate_matches(&scalars, &hub.filter, &partners, &self.all_sampled())?;
        matching.partners.iter_mut().for_each(|partner| *partner = numbers[*partner]);
        Some(matching)
    }

    fn as_filtered_scan(&self, mut rel: RelId) -> Option<FilteredScan<'_>> {
        while let Rel::Project { input, .. } = self[rel] {
            rel = input;
        }
        let (scan, predicates) = match &self[rel] {
            Rel::Filter { input, predicates } => (*input, &predicates[..]),
            _ => (rel, &[][..]),
        };
        let Rel::Scan { source: ScanSource::Table(table), columns } = &self[scan] else {
            return None;
        };
        let filter = Filtered::new(&self.scalars, columns, predicates);
        let can_run = !self.any_volatile(predicates) && self.all_bound(predicates, scan);
        can_run.then_some(FilteredScan { table: *table, columns, filter })
    }

    fn position_in(&self, scan: &FilteredScan, key: ScalarId) -> Option<usize> {
        let column = self.scalars.as_column(self.without_widening(key))?;
        Some(scan.columns.iter().find(|scanned| scanned.id == column)?.position)
    }
}
