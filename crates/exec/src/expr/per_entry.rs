//! Running an expression once for each entry of a dictionary, rather than for each row.

use std::sync::Arc;

use thalweg_plan::{DataType, Result};
use thalweg_vector::{Batch, Data, Dictionary, Ints, Mask, Strings, Vector, ops};

use super::{Evaluation, NodeId, Program, Truth};
use crate::keys::DictionaryMemo;

/// An expression of one string, with its results for the dictionary that was seen last.
pub struct EntryCache {
    body: Evaluation,
    /// `None` inside if the expression fails on an entry, which may be one that no row uses.
    results: DictionaryMemo<Option<EntryResults>>,
}

/// A row for each entry, and then one for NULL.
struct EntryResults {
    values: Vector,
    /// The values again, if they are strings, as the entries of the resulting dictionaries.
    strings: Option<Arc<Strings>>,
    truth: Option<Truth>,
}

impl Evaluation {
    pub(super) fn entry_cache(&mut self, id: NodeId, body: &Arc<Program>) -> &mut EntryCache {
        let new =
            || EntryCache { body: body.start(&self.query), results: DictionaryMemo::default() };
        self.entry_caches.entry(id).or_insert_with(new)
    }
}

impl EntryCache {
    /// Whether the results for `input` need only be looked up.
    pub fn covers(&mut self, input: &Vector) -> bool {
        self.look_up(input, 0).is_some()
    }

    pub fn value(&mut self, input: Vector) -> Result<Vector> {
        let Some((dictionary, results)) = self.look_up(&input, input.len()) else {
            return Ok(self.body.values(&batch_of(input))?.columns.remove(0));
        };
        let codes = codes_with_null(dictionary, &input);
        let Some(entries) = results.strings.clone() else {
            return Ok(results.values.take(&codes.to_rows()));
        };
        let validity = results.values.validity().map(|valid| ops::codes_among(&codes, valid));
        Ok(Vector::from(Dictionary { codes, entries }).with_validity(validity.as_ref()))
    }

    pub fn truth(&mut self, input: Vector) -> Result<Truth> {
        let Some((dictionary, EntryResults { truth: Some(truth), .. })) =
            self.look_up(&input, input.len())
        else {
            return self.body.first_truth(&batch_of(input));
        };
        let codes = codes_with_null(dictionary, &input);
        let rows_of = |entries: &Mask| ops::codes_among(&codes, entries);
        Ok(Truth { trues: rows_of(&truth.trues), nulls: truth.nulls.as_ref().map(rows_of) })
    }

    /// `rows` says how much work a miss causes.
    fn look_up<'a>(
        &mut self,
        input: &'a Vector,
        rows: usize,
    ) -> Option<(&'a Dictionary, &EntryResults)> {
        let Data::Dictionary(dictionary) = input.data() else { return None };
        let results = self.results.get(&dictionary.entries, rows, |entries| {
            let null = Vector::nulls(&DataType::Varchar, 1);
            let inputs = batch_of(ops::concat([&entries.clone().into(), &null]));
            let values = self.body.values(&inputs).ok()?.columns.remove(0).flat().into_owned();
            let program = &self.body.program;
            let is_boolean = program.nodes[program.roots[0]].ty == DataType::Boolean;
            let strings = match values.data() {
                Data::Strings(strings) => Some(Arc::new(strings.clone())),
                _ => None,
            };
            Some(EntryResults { truth: is_boolean.then(|| Truth::of(&values)), strings, values })
        });
        Some((dictionary, results?.as_ref()?))
    }
}

fn batch_of(column: Vector) -> Batch {
    Batch { rows: column.len(), columns: vec![column] }
}

/// The codes, with one past the last entry for each NULL.
fn codes_with_null(dictionary: &Dictionary, input: &Vector) -> Ints {
    match input.validity() {
        Some(validity) => dictionary.codes.or_else(validity, dictionary.entries.len() as i128),
        None => dictionary.codes.clone(),
    }
}
