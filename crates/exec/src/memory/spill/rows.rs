//! Blocks that follow one another, as one run of rows.

use std::ops::Range;
use std::sync::Arc;

use thalweg_plan::Result;
use thalweg_vector::{Batch, Ints, Vector};

use super::Block;
use crate::pipeline::{Feed, batches_feed};

#[derive(Clone, Default)]
pub struct Spilled {
    blocks: Arc<[Block]>,
    /// For each block, the number of rows up to its end.
    ends: Arc<[usize]>,
    /// The columns to read, unless all are wanted.
    columns: Option<Arc<[usize]>>,
}

impl FromIterator<Block> for Spilled {
    fn from_iter<I: IntoIterator<Item = Block>>(blocks: I) -> Spilled {
        let blocks: Arc<[Block]> = blocks.into_iter().filter(|block| block.rows > 0).collect();
        let ends = blocks.iter().scan(0, |end, block| {
            *end += block.rows;
            Some(*end)
        });
        Spilled { ends: ends.collect(), blocks, columns: None }
    }
}

impl Spilled {
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub fn rows(&self) -> usize {
        self.ends.last().copied().unwrap_or_default()
    }

    /// The number of the first row of a block.
    pub fn start_of(&self, block: usize) -> usize {
        self.ends[block] - self.blocks[block].rows
    }

    /// The memory that all rows would take, if each needs `working` bytes besides its values.
    pub fn weight(&self, working: usize) -> usize {
        self.blocks.iter().map(|block| block.bytes() + block.rows * working).sum()
    }

    /// Consecutive ranges of rows, each of about this [`weight`](Self::weight), and none empty.
    pub fn parts(&self, weight: usize, working: usize) -> Vec<Range<usize>> {
        /// Keeps row numbers within 32 bits.
        const MOST_ROWS: usize = 1 << 30;
        let (mut parts, mut start, mut room) = (Vec::new(), 0, weight);
        for (block, &end) in self.blocks.iter().zip(&*self.ends) {
            let each =
                (block.bytes().div_ceil(block.rows) + working).max(weight.div_ceil(MOST_ROWS));
            let mut next = end - block.rows;
            while (end - next) * each > room {
                next = (next + room / each).max(start + 1);
                parts.push(start..next);
                (start, room) = (next, weight);
            }
            room -= (end - next) * each;
        }
        parts.extend((start < self.rows()).then(|| start..self.rows()));
        parts
    }

    /// The batches that hold these rows, each with the number of its first.
    pub fn batches(
        &self,
        rows: Range<usize>,
    ) -> impl Iterator<Item = Result<(usize, Batch)>> + use<> {
        let (all, first) = (self.clone(), self.ends.partition_point(|&end| end <= rows.start));
        (first..self.blocks.len()).map_while(move |at| {
            let (block, start) = (&all.blocks[at], all.start_of(at));
            let wanted = rows.start.max(start)..rows.end.min(all.ends[at]);
            let cut = |batch: Batch| {
                (wanted.start, batch.slice(wanted.start - start..wanted.end - start))
            };
            (!wanted.is_empty()).then(|| all.read(block).map(cut))
        })
    }

    /// Some rows, and at least one, as one batch.
    pub fn load(&self, rows: Range<usize>) -> Result<Batch> {
        let batches = self.batches(rows).map(|read| Ok(read?.1)).collect::<Result<Vec<_>>>()?;
        Ok(Batch::concat(&batches))
    }

    /// The same rows, of which only these columns are read.
    pub fn project(&self, columns: &[usize]) -> Spilled {
        Spilled { columns: Some(columns.into()), ..self.clone() }
    }

    pub fn all_batches(&self) -> impl Iterator<Item = Result<(usize, Batch)>> + use<> {
        self.batches(0..self.rows())
    }

    fn read(&self, block: &Block) -> Result<Batch> {
        let Some(columns) = &self.columns else { return block.read() };
        let columns = columns.iter().map(|&column| block.read_column(column));
        Ok(Batch::new(columns.collect::<Result<_>>()?, block.rows))
    }

    /// A morsel for each of `parts`. With `numbered`, a further column has each row's number.
    pub(crate) fn feed(&self, parts: Vec<Range<usize>>, numbered: bool) -> Arc<dyn Feed> {
        let all = self.clone();
        batches_feed(parts.len(), move |morsel| {
            all.batches(parts[morsel].clone()).map(move |read| {
                let (first, mut batch) = read?;
                batch.columns.extend(
                    numbered.then(|| Vector::from(Ints::sequence(first as i64, batch.rows))),
                );
                Ok(batch)
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use thalweg_vector::arbitrary;

    use super::*;
    use crate::{MemoryBudget, SpillFile};

    #[test]
    fn any_rows_come_back_in_any_parts_and_leave_no_space_used() {
        let budget = MemoryBudget::new(1 << 30);
        for seed in 0..300 {
            let (random, file) =
                (&mut fastrand::Rng::with_seed(seed), SpillFile::new(&budget, "a test"));
            let columns = [(); 2].map(|()| arbitrary::Column::new(random));
            let mut batch = |rows| {
                let vector = |column: &arbitrary::Column| {
                    let values = column.values(random, rows);
                    column.encode(random, &values)
                };
                Batch::new(columns.iter().map(vector).collect(), rows)
            };
            let batches = [batch(70), batch(0), batch(130).slice(3..90), batch(1)];
            let spilled: Spilled = batches.iter().map(|batch| file.write(batch).unwrap()).collect();

            let rows_of =
                |batch: &Batch| (0..batch.rows).map(|row| batch.row(row)).collect::<Vec<_>>();
            let parts = spilled.parts(random.usize(1..4000), 8).into_iter();
            let read: Vec<_> =
                parts.flat_map(|part| rows_of(&spilled.load(part).unwrap())).collect();
            assert_eq!(read, batches.iter().flat_map(rows_of).collect::<Vec<_>>(), "seed {seed}");
        }
        assert_eq!(budget.spill_space().used(), 0);
    }
}
