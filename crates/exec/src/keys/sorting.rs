//! Ordering rows by their keys.
//!
//! Keys become levels of bits that compare as the keys do. An item holds the next digit of those
//! bits above its row's position, so sorting items is sorting plain integers. Only the rows that tie
//! on a digit go on to the next.

use std::ops::{BitOr, Shl, Shr};

use thalweg_plan::{Comparison, SortOrder, with_stack};
use thalweg_vector::{BATCH_ROWS, Data, Dictionary, Ints, Strings, Vector, ops, simd};

use super::coding::ordinals;
use super::packing::{Domain, Packing};
use crate::executor::{in_parts, parallel_map, parallelism};

/// About what sorting takes for each row, besides the rows themselves.
pub const SORT_BYTES_PER_ROW: usize = 24;

/// Below this many rows, sharing a sort among threads does not pay.
const LEAST_SHARED_ROWS: usize = 16 * 1024;

/// The positions of `rows` rows in sorted order. Rows that tie keep their order.
pub fn sorted_rows(keys: &[(Vector, SortOrder)], rows: usize) -> Vec<u32> {
    let levels = levels(keys, rows);
    let row_bits = rows.max(1).ilog2() + 1;
    match &levels[..] {
        [] => (0..rows as u32).collect(),
        // Each digit of text costs a cache miss, which makes longer digits worth larger items.
        levels if levels.iter().any(|level| matches!(level, Level::Text { .. })) => {
            Sorter { row_bits: 64 }.sorted_rows::<u128>(levels, rows)
        }
        levels => Sorter { row_bits }.sorted_rows::<u64>(levels, rows),
    }
}

trait Item:
    Copy
    + Ord
    + Send
    + From<u64>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
    + BitOr<Output = Self>
{
    const BITS: u32;
    fn low_word(self) -> u64;
}

impl Item for u64 {
    const BITS: u32 = 64;
    fn low_word(self) -> u64 {
        self
    }
}

impl Item for u128 {
    const BITS: u32 = 128;
    fn low_word(self) -> u64 {
        self as u64
    }
}

enum Level {
    /// The low `bits` bits of each word count.
    Words { words: Vec<u64>, bits: u32 },
    /// Each digit has [`TEXT_STEP`] bytes, and a count of those left.
    Text { strings: Strings, descending: bool },
}

const TEXT_STEP: usize = 7;

#[inline(always)]
fn text_digit(rest: &[u8], descending: bool) -> u64 {
    let bytes = rest
        .first_chunk()
        .copied()
        .unwrap_or_else(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
    let digit = u64::from_be_bytes(bytes) & !0xFF | rest.len().min(TEXT_STEP + 1) as u64;
    if descending { !digit } else { digit }
}

fn levels(keys: &[(Vector, SortOrder)], rows: usize) -> Vec<Level> {
    let mut levels = Vec::new();
    let mut fixed: Vec<(Vector, SortOrder)> = Vec::new();
    for (key, order) in keys {
        let has_fixed_width = ordinals(&key.slice(0..0)).is_some();
        if let Some(key) = if has_fixed_width { Some(key.clone()) } else { entry_ranks(key) } {
            fixed.push((key, *order));
            continue;
        }
        let nulls = Vector::from(Ints::repeat(0, 1)).repeat(0, rows).with_validity(key.validity());
        fixed.push((nulls, *order));
        levels.extend(packed_levels(&std::mem::take(&mut fixed), rows));
        levels.push(Level::Text { strings: comparable_bytes(key), descending: order.descending });
    }
    levels.extend(packed_levels(&fixed, rows));
    levels
}

/// For keys of fixed width. It works a part at a time, so that only the words take memory.
fn packed_levels(keys: &[(Vector, SortOrder)], rows: usize) -> Vec<Level> {
    let domain = |key: &Vector| {
        let parts = (0..rows).step_by(BATCH_ROWS).map(|start| start..rows.min(start + BATCH_ROWS));
        let domains =
            parallel_map(parts, |part| ordinals(&key.slice(part)).map(|it| Domain::of(&it)));
        domains.into_iter().flatten().reduce(Domain::union).unwrap_or_default()
    };
    let packing = Packing::new(keys.iter().map(|(key, order)| (domain(key), *order)));
    let level = |word: usize| {
        let words = in_parts(rows, |part| {
            let keys = keys.iter().filter_map(|(key, _)| ordinals(&key.slice(part.clone())));
            packing.pack(word, &keys.collect::<Vec<_>>(), part.len())
        });
        Level::Words { words, bits: packing.bits(word) }
    };
    (0..packing.word_count()).filter(|&word| packing.bits(word) > 0).map(level).collect()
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

#[derive(Clone, Copy)]
struct Sorter {
    /// How many low bits of an item hold its row.
    row_bits: u32,
}

impl Sorter {
    fn sorted_rows<I: Item>(self, levels: &[Level], rows: usize) -> Vec<u32> {
        let mut items: Vec<I> = (0..rows as u64).map(I::from).collect();
        self.refine(&mut items, levels, 0);
        items.iter().map(|&item| self.row(item) as u32).collect()
    }

    #[inline(always)]
    fn row<I: Item>(self, item: I) -> usize {
        (item.low_word() & u64::MAX >> (64 - self.row_bits)) as usize
    }

    /// Sorts rows that tie on all that comes before `offset`, in bits or bytes, of the first level.
    fn refine<I: Item>(self, items: &mut [I], levels: &[Level], offset: usize) {
        let Some(level) = levels.first() else { return };
        if items.len() < LEAST_SHARED_ROWS {
            self.load_digits(items, level, offset);
        } else {
            parallel_map(items.chunks_mut(LEAST_SHARED_ROWS), |it| {
                self.load_digits(it, level, offset)
            });
        }
        sort(items);
        let digit = |item: &I| (*item >> self.row_bits).low_word();
        let next_offset = |tied: u64| match level {
            Level::Words { bits, .. } => Some(offset + (I::BITS - self.row_bits) as usize)
                .filter(|&next| next < *bits as usize),
            Level::Text { descending, .. } => {
                let left = if *descending { !tied } else { tied } as u8;
                (usize::from(left) > TEXT_STEP).then_some(offset + TEXT_STEP)
            }
        };
        if matches!(levels, [Level::Words { .. }]) && next_offset(0).is_none() {
            return;
        }
        let refine_ties = |part: &mut [I]| {
            for ties in part.chunk_by_mut(|a, b| digit(a) == digit(b)).filter(|it| it.len() > 1) {
                with_stack(|| match next_offset(digit(&ties[0])) {
                    Some(offset) => self.refine(ties, levels, offset),
                    None => self.refine(ties, &levels[1..], 0),
                });
            }
        };
        if items.len() < LEAST_SHARED_ROWS {
            return refine_ties(items);
        }
        parallel_map(parts_between_ties(items, digit), refine_ties);
    }

    fn load_digits<I: Item>(self, items: &mut [I], level: &Level, offset: usize) {
        const LOOKAHEAD: usize = 12;
        let item = |digit: u64, row: usize| I::from(digit) << self.row_bits | I::from(row as u64);
        match level {
            Level::Words { words, bits } => {
                let (done, excess) = (64 - bits + offset as u32, 64 + self.row_bits - I::BITS);
                for slot in items {
                    *slot = item(words[self.row(*slot)] << done >> excess, self.row(*slot));
                }
            }
            Level::Text { strings, descending } => {
                for at in 0..items.len() {
                    let ahead = |steps| items.get(at + steps * LOOKAHEAD).map(|&it| self.row(it));
                    ahead(2).inspect(|&row| simd::prefetch(strings.views(), row));
                    ahead(1).inspect(|&row| strings.prefetch(row));
                    let row = self.row(items[at]);
                    items[at] = item(text_digit(&strings.get(row)[offset..], *descending), row);
                }
            }
        }
    }
}

/// Cuts sorted items into stretches of about [`LEAST_SHARED_ROWS`], never inside a tie.
fn parts_between_ties<I>(mut items: &mut [I], digit: impl Fn(&I) -> u64) -> Vec<&mut [I]> {
    let mut parts = Vec::new();
    while !items.is_empty() {
        let last = digit(&items[LEAST_SHARED_ROWS.min(items.len()) - 1]);
        let part;
        (part, items) = items.split_at_mut(items.partition_point(|item| digit(item) <= last));
        parts.push(part);
    }
    parts
}

fn sort<I: Item>(items: &mut [I]) {
    fn sort_on<I: Item>(items: &mut [I], threads: usize) {
        if threads == 1 || items.len() < LEAST_SHARED_ROWS || items.is_sorted() {
            return items.sort_unstable();
        }
        let (low, _, high) = items.select_nth_unstable(items.len() / 2);
        rayon::join(|| sort_on(low, threads.div_ceil(2)), || sort_on(high, threads.div_ceil(2)));
    }
    sort_on(items, if items.len() < LEAST_SHARED_ROWS { 1 } else { parallelism() });
}
