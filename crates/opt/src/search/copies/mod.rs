//! Chooses among the copies of a table that lie in files, by how much of each a scan would read and
//! how far away that is. A table that is in several localities is read from the nearest outwards.

mod reach;

use thalweg_plan::physical::{NearestFirst, Operator, Scan};

use super::{CandidateId, Search, cost};
use crate::prelude::*;

/// Which of the rows that pass a scan's predicates its reader wants.
#[derive(Clone, Copy)]
pub(super) enum Need<'a> {
    All,
    /// Any so many.
    Any(u64),
    /// So many, with the least or the greatest values in a column.
    First(ColumnId, u64),
    /// Those with one of `count` values in one of `columns`, which are a `share` of all.
    Keys {
        columns: &'a [ColumnId],
        count: f64,
        share: f64,
        is_demanded: bool,
    },
}

/// The table itself, or an index.
struct Way {
    index: Option<TableIndex>,
    portions: Vec<Portion>,
    /// How many rows it decodes.
    rows: f64,
    /// Whether its order serves the need.
    seeks: bool,
}

impl Search<'_, '_> {
    /// The cheapest way to read the table that `plan` scans, if that has copies or localities. For
    /// keys, only if it is an index on them.
    pub(super) fn cheapest_copy(&mut self, plan: CandidateId, need: Need) -> Option<CandidateId> {
        let (table, scan) = self.as_table_scan(plan)?;
        let mut scan =
            Scan { source: ScanSource::Table(table), nearest_first: None, ..scan.clone() };
        let mut ways = self.ways(plan, table, &scan, need)?;
        if let Need::Keys { is_demanded: true, .. } = need {
            ways.retain(|way| way.seeks);
        }
        let enough = match need {
            Need::Any(rows) => Some(self.most_rows(table, &scan).unwrap_or(rows).min(rows)),
            _ => self.most_rows(table, &scan),
        };
        let enough = enough.filter(|_| self.memo.allows("nearest_first"));
        let is_placed =
            ways.iter().flat_map(|way| &way.portions).any(|it| !it.locality.is_unknown());
        let reader = if is_placed {
            self.memo.context.options.locality.clone()
        } else {
            Locality::default()
        };

        let demanded = self.memo.hints.copies.iter().find(|(hinted, _)| *hinted == table);
        let price = |way: &Way| {
            // Where the index lacks a column, another form of the query may do without it.
            let defiance =
                if demanded.is_some() && way.index.is_none() { reach::DEFIED_HINT } else { 0.0 };
            self.price(way, &scan, &reader, enough.is_some()) + defiance
        };
        let seed = self.memo.context.options.cost_seed;
        let priced = ways
            .into_iter()
            .enumerate()
            .map(|(at, way)| (price(&way), cost::noise(seed, (plan.0, at)), way));
        let (floor, _, way) = priced.min_by(|a, b| (a.0 * a.1).total_cmp(&(b.0 * b.1)))?;
        let skips = way.seeks && way.rows < rows_in(&way.portions);
        if matches!(need, Need::Keys { is_demanded: false, .. }) && !skips {
            return None;
        }

        if let Some(index) = way.index {
            scan.source = ScanSource::Table(TableId(self.memo.tables.len() as u32));
            self.memo.tables.push(index.rows);
        }
        let rounds = rounds(&way.portions, &reader);
        scan.nearest_first = enough
            .filter(|_| rounds.len() > 1)
            .map(|enough| NearestFirst { rounds, enough: Some(enough) });
        let group = self[plan].group;
        let own = floor + cost::copy(self.rows(plan), 1.0 + self.width(group));
        let chosen = self.add(group, Operator::Scan(scan), &[], own);
        self[chosen].floor = floor;
        Some(chosen)
    }

    /// `plan` with its scan chosen anew for `need`, if it is a scan or a projection of one, and
    /// nothing counts on its order.
    pub(super) fn for_need(&mut self, plan: CandidateId, need: Need) -> CandidateId {
        match &self[plan].operator {
            _ if !self[plan].order.is_empty() => plan,
            Operator::Project { .. } => {
                let input = self[plan].inputs[0];
                let chosen = with_stack(|| self.for_need(input, need));
                if chosen == input { plan } else { self.with_input(plan, 0, chosen) }
            }
            _ => self.cheapest_copy(plan, need).unwrap_or(plan),
        }
    }

    /// The table comes first, and so wins a tie. `None` if there is nothing to choose or to charge.
    fn ways(&self, plan: CandidateId, table: TableId, scan: &Scan, need: Need) -> Option<Vec<Way>> {
        let (memo, scalars) = (&*self.memo, self.memo.scalars_with_values());
        let filter = Filtered::new(&scalars, &scan.columns, &scan.predicates);
        let portions =
            Some(memo.table(table).portions(&scalars, &filter)).filter(|it| !it.is_empty())?;
        let own = Way { index: None, rows: rows_in(&portions), portions, seeks: false };

        let demanded = memo.hints.copies.iter().find(|(hinted, _)| *hinted == table);
        let is_free = memo.allows("index_scan") && memo.hints.scans.iter().all(|it| it.0 != table);
        let is_usable = |index: &TableIndex| {
            index.is_copy
                && demanded.map_or(is_free, |(_, name)| *name == index.name)
                && scan.columns.iter().all(|column| index.covered.contains(&column.position))
        };
        let column_at = |&position: &usize| {
            scan.columns.iter().find(|column| column.position == position).map(|column| column.id)
        };
        let all = memo.rows(self.scanned(plan));
        let way = |index: TableIndex| {
            let portions = index.rows.portions(&scalars, &filter);
            let sorted_by = index.columns.iter().map_while(column_at).collect_vec();
            let share = self.constrained_share(plan, self.scanned(plan), &sorted_by).unwrap_or(1.0);
            let sought = match (need, sorted_by.first()) {
                (Need::First(column, rows), Some(&first)) if column == first => {
                    Some((1.0, all * share * rows as f64 / self.rows(plan)))
                }
                (Need::Keys { columns, count, share, .. }, Some(first))
                    if columns.contains(first) =>
                {
                    Some((count, all * share))
                }
                _ => None,
            };
            let files = portions.iter().map(|portion| portion.files as f64).sum::<f64>().max(1.0);
            let decoded = |(seeks, rows): (f64, f64)| rows + seeks * files * reach::SEEK_ROWS;
            let rows = [(1.0, all * share)]
                .into_iter()
                .chain(sought)
                .map(decoded)
                .fold(rows_in(&portions), f64::min);
            Way { index: Some(index), portions, rows, seeks: sought.is_some() }
        };
        let copies = memo.table(table).indexes().into_iter().filter(is_usable).map(way);
        Some([own].into_iter().chain(copies).collect())
    }

    /// `stops_early` is whether the scan may find all that it needs in its nearest files.
    fn price(&self, way: &Way, scan: &Scan, reader: &Locality, stops_early: bool) -> f64 {
        let scalars = &self.memo.scalars;
        let width = cost::width(scalars, &scan.columns.iter().map(|column| column.id).collect());
        // A copy with no file to read still counts as where it is, so that plans do not change as
        // its rows leave the catalog.
        let with_files = way.portions.iter().filter(|portion| portion.files > 0).collect_vec();
        let read =
            if with_files.is_empty() { way.portions.iter().take(1).collect() } else { with_files };
        let distance = |portion: &Portion| reader.distance_to(&portion.locality);
        let nearest = read.iter().map(|it| distance(it)).fold(f64::INFINITY, f64::min);
        let share = way.rows / rows_in(&way.portions).max(1.0);
        let (mut latency, mut transfer) = (0.0_f64, 0.0);
        for portion in read {
            let chance =
                if stops_early && distance(portion) > nearest { reach::NEAR_MISS } else { 1.0 };
            latency = latency.max(chance * reach::latency(distance(portion)));
            transfer += chance
                * reach::transfer(distance(portion), portion.files, portion.rows * share, width);
        }
        latency
            + transfer
            + cost::scan(way.rows)
            + cost::evaluate(scalars, way.rows, &scan.predicates)
    }

    /// How many rows can pass at most, if the predicates list values for all columns of a key.
    fn most_rows(&self, table: TableId, scan: &Scan) -> Option<u64> {
        let listed = |&position: &usize| {
            let column = scan.columns.iter().find(|column| column.position == position)?.id;
            let points = scan.predicates.iter().filter(|&&it| self.bound(it, column) == Some(true));
            let count = |&predicate: &ScalarId| match &self.memo.scalars[predicate] {
                Scalar::In(_, list) => list.len() as u64,
                _ => 1,
            };
            points.map(count).min()
        };
        let of_key =
            |key: &Vec<usize>| key.iter().try_fold(1_u64, |rows, it| rows.checked_mul(listed(it)?));
        self.memo.table(table).schema().keys.iter().filter_map(of_key).min()
    }
}

fn rows_in(portions: &[Portion]) -> f64 {
    portions.iter().map(|portion| portion.rows).sum()
}

/// The localities, from the nearest outwards. Those that are equally far are read together.
fn rounds(portions: &[Portion], reader: &Locality) -> Vec<Vec<Locality>> {
    let mut localities = portions.iter().map(|portion| portion.locality.clone()).collect_vec();
    localities.sort_by(|a, b| reader.distance_to(a).total_cmp(&reader.distance_to(b)));
    let rounds = localities.chunk_by(|a, b| reader.distance_to(a) == reader.distance_to(b));
    rounds.map(<[_]>::to_vec).collect()
}
