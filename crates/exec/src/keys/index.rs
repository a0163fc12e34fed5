//! Finding the rows of a finished relation by key: the table of a hash join.

use std::sync::Arc;

use thalweg_plan::Comparison;
use thalweg_vector::{Data, Ints, Mask, Selection, Vector, ops, simd};

use super::KeyRows;
use super::dense::{DenseSet, Ranks};
use super::packing::{Domain, Packing};
use super::sorted::SortedKeys;
use super::word_table::{LOOKAHEAD, WordTable};
use crate::executor::{in_parts, parallel_map, parallelism};

/// Gives each distinct key a number, and each number its rows.
pub struct KeyIndex {
    lookup: Lookup,
    rows: KeyRows,
}

enum Lookup {
    /// No key columns: all rows have number zero.
    Everything,
    /// One integer key from a small range. Its number is its rank.
    Dense(Arc<DenseSet>, Ranks),
    Sorted(SortedKeys),
    /// A key's number is its first row. The tables are chosen by the top bits of its hash.
    Hashed(Hashing, Vec<WordTable>),
}

enum Hashing {
    /// The keys fit one word, so their hash tells them apart.
    Packed(Packing, Vec<Domain>),
    /// Keys with one hash share a number, and candidates must be compared with these.
    General(Vec<(Vector, Comparison)>),
}

impl KeyIndex {
    /// About the most memory that building an index on `rows` rows of `keys` takes.
    pub fn working_bytes(keys: &[&Vector], rows: usize) -> usize {
        match keys.iter().map(|key| key.data()).collect::<Vec<_>>()[..] {
            [] => 4 * rows,
            [Data::Ints(ints)] if DenseSet::suits(ints.range(), rows) => {
                16 * rows + ints.range().span() as usize / 2
            }
            _ => 24 * rows + WordTable::bytes_for(rows),
        }
    }

    /// Indexes the `included` rows. Each key says whether NULL matches NULL in it. An index that is
    /// made without `with_rows` answers only [`contains`](Self::contains).
    pub fn new(keys: &[(Vector, bool)], included: Mask, with_rows: bool) -> KeyIndex {
        let included = matchable_rows(keys, included);
        if keys.is_empty() {
            let rows = match included.rows().to_vec() {
                only if only.len() == 1 => KeyRows::One(only),
                rows => KeyRows::Many { starts: vec![0, rows.len() as u32], rows },
            };
            return KeyIndex { lookup: Lookup::Everything, rows };
        }
        let present: Vec<Vector> =
            keys.iter().map(|(key, _)| key.filter(&included).flat().into_owned()).collect();
        let is_plain_int =
            |key: &Vector| matches!(key.data(), Data::Ints(_)) && key.validity().is_none();
        let all_plain_ints = present.iter().all(is_plain_int);
        if let ([key], true) = (&present[..], all_plain_ints)
            && let Some(set) = DenseSet::new(&key.ints())
        {
            return KeyIndex::dense(set, &key.ints(), &included, with_rows);
        }
        let domains = all_plain_ints.then(|| present.iter().map(Domain::of).collect::<Vec<_>>());
        let packed = domains.map(|domains| (Packing::unordered(domains.clone()), domains));
        let hashing = match packed.filter(|(packing, _)| packing.word_count() == 1) {
            Some((packing, domains)) => Hashing::Packed(packing, domains),
            None => {
                let equality = |same| if same { Comparison::Same } else { Comparison::Eq };
                Hashing::General(
                    keys.iter().map(|(key, same)| (key.clone(), equality(*same))).collect(),
                )
            }
        };
        KeyIndex::hashed(hashing, &present, &included)
    }

    /// An index that builds no table. `None` unless the rows are sorted, and no NULL can match.
    pub fn sorted(keys: &[(Vector, bool)], included: Mask) -> Option<KeyIndex> {
        let included = matchable_rows(keys, included);
        let present: Vec<Vector> = keys.iter().map(|(key, _)| key.filter(&included)).collect();
        if present.is_empty() || ops::joint_validity(&present).is_some() {
            return None;
        }
        let (sorted, firsts) = SortedKeys::new(&present)?;
        let rows = match firsts.all() {
            true if included.keeps_all() => KeyRows::Same,
            true => KeyRows::One(included.rows().to_vec()),
            false => {
                let starts = [firsts.rows(), vec![firsts.len() as u32]].concat();
                KeyRows::Many { starts, rows: included.rows().to_vec() }
            }
        };
        Some(KeyIndex { lookup: Lookup::Sorted(sorted), rows })
    }

    /// An index for testing whether values are among these.
    pub fn of_values(values: Vector) -> KeyIndex {
        let all = Mask::filled(values.len(), true);
        KeyIndex::new(&[(values, false)], all, false)
    }

    fn dense(set: DenseSet, keys: &Ints, included: &Selection, with_rows: bool) -> KeyIndex {
        let ranks = if with_rows { Ranks::new(&set) } else { Ranks::default() };
        let is_unique = set.len() == keys.len();
        let rows = if !with_rows || (is_unique && included.keeps_all() && keys.is_sorted()) {
            KeyRows::Same
        } else {
            let numbers = in_parts(keys.len(), |part| ranks.of(&keys.slice(part)));
            KeyRows::new(&numbers, set.len(), is_unique, included.rows())
        };
        KeyIndex { lookup: Lookup::Dense(Arc::new(set), ranks), rows }
    }

    fn hashed(hashing: Hashing, keys: &[Vector], included: &Selection) -> KeyIndex {
        let hashes = in_parts(included.count(), |part| {
            hashing.hash(&keys.iter().map(|key| key.slice(part.clone())).collect::<Vec<_>>())
        });
        let (rows, table_count) = (included.rows(), parallelism().next_power_of_two());
        let built = parallel_map(0..table_count, |table| {
            let own = simd::test(&hashes, |hash| table_of(hash, table_count) == table).rows();
            let mut table = WordTable::with_capacity(own.len());
            let insert = |(index, &at): (usize, &u32)| {
                own.get(index + LOOKAHEAD)
                    .inspect(|&&later| table.prefetch(hashes[later as usize]));
                table.get_or_insert(hashes[at as usize], rows[at as usize], |_| true)
            };
            let numbers: Vec<u32> = own.iter().enumerate().map(insert).collect();
            (table, (numbers, simd::gather(rows, &own)))
        });
        let (tables, (numbers, rows)): (Vec<_>, (Vec<_>, Vec<_>)) = built.into_iter().unzip();
        let rows = match tables.iter().map(WordTable::len).sum::<usize>() == hashes.len() {
            true => KeyRows::Same,
            false => KeyRows::new(&numbers.concat(), included.mask().len(), false, &rows.concat()),
        };
        KeyIndex { lookup: Lookup::Hashed(hashing, tables), rows }
    }

    pub fn rows(&self) -> &KeyRows {
        &self.rows
    }

    pub fn rows_mut(&mut self) -> &mut KeyRows {
        &mut self.rows
    }

    /// Whether every row that [`find`](Self::find) leads to has the key that was looked for.
    pub fn is_exact(&self) -> bool {
        !matches!(self.lookup, Lookup::Hashed(Hashing::General(_), _))
    }

    /// Which of `rows` rows have a candidate, and the key number of each that does.
    pub fn find(&self, keys: &[Vector], rows: usize) -> (Selection, Vec<u32>) {
        match &self.lookup {
            Lookup::Everything => {
                let found = Selection::new(Mask::filled(rows, !self.rows.positions(0).is_empty()));
                let numbers = vec![0; found.count()];
                (found, numbers)
            }
            Lookup::Dense(_, ranks) => {
                let found = Selection::new(self.contains(keys, rows));
                let numbers = ranks.of(&keys[0].filter(&found).ints());
                (found, numbers)
            }
            Lookup::Sorted(sorted) => {
                let (found, numbers) = sorted.find(keys);
                (Selection::new(found), numbers)
            }
            Lookup::Hashed(hashing, tables) => {
                let hashes = hashing.hash(keys);
                let table = |hash: u64| &tables[table_of(hash, tables.len())];
                let mut numbers = Vec::with_capacity(rows);
                let mut found = hashing.possible_rows(keys);
                hashes.iter().take(LOOKAHEAD).for_each(|&hash| table(hash).prefetch(hash));
                found.retain(|row| {
                    hashes.get(row + LOOKAHEAD).inspect(|&&later| table(later).prefetch(later));
                    table(hashes[row]).get(hashes[row]).map(|number| numbers.push(number)).is_some()
                });
                (Selection::new(found), numbers)
            }
        }
    }

    /// Which pairs of a row of `keys` and an indexed row have equal keys.
    pub fn verify(&self, keys: &[Vector], key_rows: &[u32], indexed_rows: &[u32]) -> Mask {
        let mut equal = Mask::filled(key_rows.len(), true);
        if let Lookup::Hashed(Hashing::General(indexed), _) = &self.lookup {
            for (key, (indexed, equality)) in keys.iter().zip(indexed) {
                equal &= &ops::compare(*equality, &key.take(key_rows), &indexed.take(indexed_rows));
            }
        }
        equal
    }

    /// Which of `rows` rows have a key that is in the index.
    pub fn contains(&self, keys: &[Vector], rows: usize) -> Mask {
        if let Lookup::Dense(set, _) = &self.lookup {
            let mut found = set.contains(&keys[0].ints());
            keys[0].validity().inspect(|&validity| found &= validity);
            return found;
        }
        let (found, numbers) = self.find(keys, rows);
        if self.is_exact() {
            return found.into_mask();
        }
        // A key's first row decides, unless two keys share a hash.
        let mut equal = self.verify(keys, found.rows(), &numbers);
        (!equal.clone()).for_each(|at| {
            let others = self.rows.positions(numbers[at]).map(|position| self.rows.row(position));
            let others: Vec<u32> = others.collect();
            if self.verify(keys, &vec![found.rows()[at]; others.len()], &others).any() {
                equal.set(at);
            }
        });
        let mut found = found.into_mask();
        found.refine(&equal);
        found
    }

    /// The values of the only key, if the index holds them as a set.
    pub fn dense_set(&self) -> Option<Arc<DenseSet>> {
        if let Lookup::Dense(set, _) = &self.lookup { Some(set.clone()) } else { None }
    }

    pub fn byte_size(&self) -> usize {
        let rows = match &self.rows {
            KeyRows::Same => 0,
            KeyRows::One(rows) => rows.len(),
            KeyRows::Many { starts, rows } => starts.len() + rows.len(),
        };
        rows * size_of::<u32>()
            + match &self.lookup {
                Lookup::Everything => 0,
                Lookup::Dense(set, ranks) => set.byte_size() + ranks.byte_size(),
                Lookup::Sorted(sorted) => sorted.byte_size(),
                Lookup::Hashed(_, tables) => tables.iter().map(WordTable::byte_size).sum(),
            }
    }
}

impl Hashing {
    fn hash(&self, keys: &[Vector]) -> Vec<u64> {
        match self {
            Hashing::Packed(packing, _) => {
                simd::map(&packing.pack(0, keys, keys[0].len()), ops::hash_word)
            }
            Hashing::General(_) => ops::hash_rows(keys),
        }
    }

    /// The rows whose hash means anything.
    fn possible_rows(&self, keys: &[Vector]) -> Mask {
        let mut possible = Mask::filled(keys[0].len(), true);
        if let Hashing::Packed(_, domains) = self {
            for (key, domain) in keys.iter().zip(domains) {
                possible &= &ops::within(&key.ints(), domain.range);
                key.validity().inspect(|&validity| possible &= validity);
            }
        }
        possible
    }
}

fn matchable_rows(keys: &[(Vector, bool)], mut included: Mask) -> Selection {
    for (key, _) in keys.iter().filter(|(_, nulls_match)| !nulls_match) {
        key.validity().inspect(|&validity| included &= validity);
    }
    Selection::new(included)
}

/// `table_count` is a power of two.
#[inline(always)]
fn table_of(hash: u64, table_count: usize) -> usize {
    (hash >> 48) as usize & (table_count - 1)
}
