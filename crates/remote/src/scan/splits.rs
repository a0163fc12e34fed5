//! Cuts a query into splits that together return each of its rows once.

use itertools::Itertools;
use thalweg_plan::Result;

use super::Reader;
use crate::definition::Splitter;
use crate::driver::Link;
use crate::select::{Access, Finish, Select};
use crate::sql::{Sql, sql};

/// TUNING: a smaller table is read before a second connection would be ready.
const LEAST_SPLIT_TABLE: f64 = 50_000.0;
/// TUNING: a thread's rows wait in memory until the splits before them are done, so a split should
/// fit there. Its round trip must not count either.
const SPLIT_ROWS: f64 = 64_000.0;
/// TUNING: a split of a top-N or a grouping returns little, and repeats work of the others.
const REDUCING_SPLITS_PER_CONNECTION: usize = 3;
/// TUNING: an index pays if the filters pass less than one row in so many.
const SELECTIVE: f64 = 50.0;
const MOST_SPLITS: usize = 1 << 16;

pub struct Splits {
    pub access: Access,
    /// Each split's own condition, in the order of their rows.
    pub conditions: Vec<Option<Sql>>,
}

impl Splits {
    /// For a query that is not cut into ranges, which takes no question to the source.
    pub fn whole(select: &Select) -> Splits {
        match select.must_seek() || select.has_indexed_filter() {
            true => Splits { access: Access::Seek, conditions: select.seek_splits() },
            false => Splits { access: Access::Scan, conditions: vec![None] },
        }
    }

    /// A search of an index is over before a second connection would be ready.
    pub fn most_threads(&self) -> usize {
        if self.access == Access::Seek { 1 } else { self.conditions.len() }
    }

    pub fn choose(reader: &Reader, select: &Select, link: &mut Link<'_>) -> Result<Splits> {
        let Some(definition) = select.table().map(|table| &table.definition) else {
            return Ok(Splits::whole(select));
        };
        let count = wanted(reader, select, definition.rows, definition.row_id.is_some());
        let Some(splitter) = definition.splitter.as_ref().filter(|_| count > 1) else {
            return Ok(Splits::whole(select));
        };
        // Estimates of a range are too often wrong to decide this, and an index counts quickly.
        let most = (definition.rows / SELECTIVE) as u64 + 1;
        if let Some(query) = select.count_indexed(most)
            && link.ask_one(&query)?.and_then(|found| found.parse::<u64>().ok()) < Some(most)
        {
            return Ok(Splits::whole(select));
        }
        Ok(Splits { access: Access::Scan, conditions: ranges(splitter, count, link)? })
    }
}

fn wanted(reader: &Reader, select: &Select, rows: f64, keeps_order: bool) -> usize {
    let connections = reader.connections.most_readers().min(reader.threads);
    match (&select.finish, reader.settings.splits) {
        _ if select.must_seek() => 1,
        (Finish::FirstRows { ordering, .. }, _) if ordering.is_empty() => 1,
        (_, chosen @ 1..) => chosen.min(MOST_SPLITS),
        _ if rows < LEAST_SPLIT_TABLE => 1,
        // One connection gains nothing from ranges, unless they spare it sorting what an index finds.
        _ if connections == 1 && !(keeps_order && select.has_indexed_filter()) => 1,
        (Finish::AllRows, _) => {
            ((rows / SPLIT_ROWS) as usize).clamp(connections.max(2), MOST_SPLITS)
        }
        _ => connections * REDUCING_SPLITS_PER_CONNECTION,
    }
}

/// The first range has no start and the last no end, so the ends that the source gave need not be true.
pub fn ranges(splitter: &Splitter, count: usize, link: &mut Link<'_>) -> Result<Vec<Option<Sql>>> {
    let ends = link.ask::<2>(&splitter.ends)?;
    let ends = ends.first().map(|ends| ends.each_ref().map(|end| end.parse::<i64>().ok()));
    let Some([Some(least), Some(greatest)]) = ends else { return Ok(vec![None]) };
    let span = i128::from(greatest) - i128::from(least) + 1;
    let cut = |nth: usize| (i128::from(least) + span * nth as i128 / count as i128) as i64;
    let cuts = (1..count).map(cut).filter(|&cut| cut > least).dedup();
    let cuts = cuts.map(|cut| Some(sql!(splitter.bound, Sql::integer(cut))));
    let key = &splitter.key;
    let within = |range: (Option<Sql>, Option<Sql>)| match range {
        (Some(start), Some(end)) => Some(sql!("{} >= {} AND {} < {}", key, start, key, end)),
        (Some(start), None) => Some(sql!("{} >= {}", key, start)),
        (None, end) => end.map(|end| sql!("{} < {}", key, end)),
    };
    Ok([None].into_iter().chain(cuts).chain([None]).tuple_windows().map(within).collect())
}
