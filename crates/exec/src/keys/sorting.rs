//! Ordering rows by their keys.
//!
//! Keys become levels of words that compare as the keys do. Rows are sorted by the first word, and
//! only those that tie go on to the next, so most comparisons are of two integers side by side.

use thalweg_plan::{Comparison, SortOrder, with_stack};
use thalweg_vector::{Data, Dictionary, Ints, Strings, Vector, ops};

use super::coding::ordinals;
use super::packing::{Domain, Packing};
use crate::executor::{parallel_map, parallelism};

/// About what sorting takes for each row, besides the rows themselves.
pub const SORT_BYTES_PER_ROW: usize = 32;

/// Below this many rows, sharing a sort among threads does not pay.
const LEAST_SHARED_ROWS: usize = 16 * 1024;

/// The positions of `rows` rows in sorted order. Rows that tie keep their order.
pub fn sorted_rows(keys: &[(Vector, SortOrder)], rows: usize) -> Vec<u32> {
    let levels = levels(keys, rows);
    if levels.is_empty() {
        return (0..rows as u32).collect();
    }
    let mut items: Vec<Item> = (0..rows as u32).map(Item::from).collect();
    refine(&mut items, &levels, 0);
    items.iter().map(|&item| item as u32).collect()
}

/// A word above a row's position.
type Item = u128;

enum Level {
    Words(Vec<u64>),
    /// As many words as it takes, each of [`Level::STEP`] bytes and a count of those left.
    Text {
        strings: Strings,
        descending: bool,
    },
}

impl Level {
    const STEP: usize = 7;

    #[inline(always)]
    fn word(&self, row: usize, offset: usize) -> u64 {
        match self {
            Level::Words(words) => words[row],
            Level::Text { strings, descending } => {
                let rest = &strings.get(row)[offset..];
                let bytes = rest.first_chunk().copied().unwrap_or_else(|| {
                    std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0))
                });
                let word =
                    u64::from_be_bytes(bytes) & !0xFF | rest.len().min(Level::STEP + 1) as u64;
                if *descending { !word } else { word }
            }
        }
    }

    /// Whether strings that tie on `word` have more to compare.
    fn goes_on(&self, word: u64) -> bool {
        let Level::Text { descending, .. } = self else { return false };
        usize::from(if *descending { !word } else { word } as u8) > Level::STEP
    }
}

fn levels(keys: &[(Vector, SortOrder)], rows: usize) -> Vec<Level> {
    let mut levels = Vec::new();
    let mut fixed: Vec<(Vector, SortOrder)> = Vec::new();
    let pack = |fixed: &mut Vec<(Vector, SortOrder)>| {
        let packing = Packing::new(fixed.iter().map(|(key, order)| (Domain::of(key), *order)));
        let keys: Vec<Vector> = fixed.drain(..).map(|(key, _)| key).collect();
        let words = (0..packing.word_count()).filter(|&word| packing.bits(word) > 0);
        parallel_map(words, |word| Level::Words(packing.pack(word, &keys, rows)))
    };
    for (key, order) in keys {
        if let Some(ordinals) = ordinals(key).or_else(|| entry_ranks(key)) {
            fixed.push((ordinals, *order));
            continue;
        }
        fixed.push((Vector::from(Ints::repeat(0, rows)).with_validity(key.validity()), *order));
        levels.extend(pack(&mut fixed));
        levels.push(Level::Text { strings: comparable_bytes(key), descending: order.descending });
    }
    levels.extend(pack(&mut fixed));
    levels
}

/// For a dictionary with few entries, each row's rank among them.
fn entry_ranks(key: &Vector) -> Option<Vector> {
    let Data::Dictionary(Dictionary { codes, entries }) = key.data() else { return None };
    if entries.len() > key.len() / 2 {
        return None;
    }
    let entries = Vector::from(Strings::clone(entries));
    let order = sorted_rows(&[(entries.clone(), SortOrder::default())], entries.len());
    let (earlier, later) = (entries.take(&order[..order.len() - 1]), entries.take(&order[1..]));
    let rises = ops::compare(Comparison::NotEq, &earlier, &later);
    let mut ranks = vec![0; order.len()];
    for (at, pair) in order.windows(2).enumerate() {
        ranks[pair[1] as usize] = ranks[pair[0] as usize] + i32::from(rises.get(at));
    }
    Some(Vector::from(Ints::narrowed(ranks).look_up(codes)).with_validity(key.validity()))
}

/// Strings that compare as the values do, and are alike for all NULLs.
pub fn comparable_bytes(key: &Vector) -> Strings {
    if matches!(key.flat().data(), Data::Lists(_) | Data::Struct(_)) {
        return ops::canonical_bytes(key);
    }
    let strings = key.strings();
    let Some(validity) = key.validity() else { return strings.into_owned() };
    let views = strings.views().iter().enumerate();
    let views: Vec<_> =
        views.map(|(row, &view)| if validity.get(row) { view } else { 0 }).collect();
    strings.with_views(views)
}

/// Sorts rows that tie on everything before byte `offset` of the first of `levels`.
fn refine(items: &mut [Item], levels: &[Level], offset: usize) {
    let Some(level) = levels.first() else { return };
    for item in items.iter_mut() {
        let row = *item as u32;
        *item = u128::from(level.word(row as usize, offset)) << 64 | u128::from(row);
    }
    sort(items);
    if levels.len() == 1 && matches!(level, Level::Words(_)) {
        return;
    }
    let refine_ties = |part: &mut [Item]| {
        for ties in part.chunk_by_mut(|a, b| a >> 64 == b >> 64).filter(|ties| ties.len() > 1) {
            with_stack(|| match level.goes_on((ties[0] >> 64) as u64) {
                true => refine(ties, levels, offset + Level::STEP),
                false => refine(ties, &levels[1..], 0),
            });
        }
    };
    if items.len() < LEAST_SHARED_ROWS {
        return refine_ties(items);
    }
    parallel_map(parts_between_ties(items), refine_ties);
}

/// Cuts sorted items into stretches of about [`LEAST_SHARED_ROWS`], never inside a tie.
fn parts_between_ties(mut items: &mut [Item]) -> Vec<&mut [Item]> {
    let mut parts = Vec::new();
    while !items.is_empty() {
        let last_word = items[LEAST_SHARED_ROWS.min(items.len()) - 1] >> 64;
        let part;
        (part, items) = items.split_at_mut(items.partition_point(|item| item >> 64 <= last_word));
        parts.push(part);
    }
    parts
}

fn sort(items: &mut [Item]) {
    fn sort_on(items: &mut [Item], threads: usize) {
        if threads == 1 || items.len() < LEAST_SHARED_ROWS || items.is_sorted() {
            return items.sort_unstable();
        }
        let (low, _, high) = items.select_nth_unstable(items.len() / 2);
        rayon::join(|| sort_on(low, threads.div_ceil(2)), || sort_on(high, threads.div_ceil(2)));
    }
    sort_on(items, if items.len() < LEAST_SHARED_ROWS { 1 } else { parallelism() });
}
