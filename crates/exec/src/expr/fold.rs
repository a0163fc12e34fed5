//! Folds lists, with one evaluation for each position over all the lists that reach it.

use thalweg_plan::Result;
use thalweg_vector::{Batch, Ints, Vector, ops};

use super::Evaluation;

pub fn fold_list(
    list: &Vector,
    initial: &Vector,
    captured: &Batch,
    mut body: Evaluation,
) -> Result<Vector> {
    let lists = list.lists();
    let length =
        |row: u32| if list.is_valid(row as usize) { lists.lengths[row as usize] } else { 0 };
    // With the longest first, the rows still in play are always a prefix.
    let mut rows: Vec<u32> = (0..list.len() as u32).collect();
    rows.sort_by_key(|&row| std::cmp::Reverse(length(row)));
    let (mut accumulators, mut finished) = (initial.take(&rows), Vec::new());
    for done in 0..rows.first().map_or(0, |&longest| length(longest)) {
        let active = &rows[..rows.partition_point(|&row| length(row) > done)];
        if active.len() < accumulators.len() {
            finished.push(accumulators.slice(active.len()..accumulators.len()));
        }
        let elements: Vec<_> =
            active.iter().map(|&row| lists.starts[row as usize] + done).collect();
        let positions = Ints::narrowed(vec![i64::from(done) + 1; active.len()]).into();
        let mut columns =
            vec![accumulators.slice(0..active.len()), lists.elements.take(&elements), positions];
        columns.extend(captured.take(active).columns);
        accumulators = body.values(&Batch::new(columns, active.len()))?.columns.remove(0);
    }
    finished.push(accumulators);
    let mut places = vec![0; rows.len()];
    rows.iter().zip(0..).for_each(|(&row, place)| places[row as usize] = place);
    Ok(ops::concat(finished.iter().rev()).take(&places).with_validity(list.validity()))
}
