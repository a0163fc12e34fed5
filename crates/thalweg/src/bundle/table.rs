//! Tables that note the real ones' answers to the optimizer, or answer from such notes.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use thalweg_plan::{
    Bounds, Discovered, Filtered, Matching, Partner, Portability, Portion, Pushdown, ScalarId,
    Scalars, ScanColumn, Table, TableIndex, TableSchema, Value,
};

/// How the questions start whose answers are values from the table.
pub const BOUNDS: &str = "bounds";
pub const EXTREMES: &str = "extremes";
/// The question whose answer has names.
pub const INDEXES: &str = "indexes";

/// The tables of one bundle, by number.
#[derive(Debug)]
pub struct Shelf(Mutex<Vec<Arc<NotedTable>>>);

/// Answers by their questions, in words that do not depend on how the optimizer numbers things.
pub type Answers = BTreeMap<String, Box<RawValue>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TableNotes {
    pub schema: TableSchema,
    /// Counts and shares.
    pub figures: Answers,
    /// Those whose question or answer has a value of the user's.
    pub revealing: Answers,
}

#[derive(Debug)]
pub struct NotedTable {
    number: usize,
    schema: TableSchema,
    real: Option<Arc<dyn Table>>,
    figures: Mutex<Answers>,
    revealing: Mutex<Answers>,
    pub shelf: Weak<Shelf>,
}

impl Shelf {
    pub fn new(notes: Vec<TableNotes>) -> Arc<Shelf> {
        let shelf = Arc::new(Shelf(Mutex::default()));
        notes.into_iter().for_each(|notes| _ = shelf.push(notes, None));
        shelf
    }

    /// Returns its number. A table that comes twice has one, so that its scans stay alike.
    pub fn add(self: &Arc<Self>, table: Arc<dyn Table>) -> usize {
        let is_it =
            |known: &Arc<NotedTable>| known.real.as_ref().is_some_and(|it| Arc::ptr_eq(it, &table));
        let known = self.0.lock().iter().position(is_it);
        known.unwrap_or_else(|| {
            let (figures, revealing) = Default::default();
            self.push(
                TableNotes { schema: table.schema().clone(), figures, revealing },
                Some(table),
            )
        })
    }

    pub fn get(&self, number: usize) -> Option<Arc<dyn Table>> {
        Some(self.0.lock().get(number)?.clone())
    }

    pub fn notes(&self) -> Vec<TableNotes> {
        let notes = |table: &Arc<NotedTable>| TableNotes {
            schema: table.schema.clone(),
            figures: table.figures.lock().clone(),
            revealing: table.revealing.lock().clone(),
        };
        self.0.lock().iter().map(notes).collect()
    }

    fn push(self: &Arc<Self>, notes: TableNotes, real: Option<Arc<dyn Table>>) -> usize {
        let (TableNotes { schema, figures, revealing }, mut tables) = (notes, self.0.lock());
        let (number, shelf) = (tables.len(), Arc::downgrade(self));
        let (figures, revealing) = (figures.into(), revealing.into());
        tables.push(Arc::new(NotedTable { number, schema, real, figures, revealing, shelf }));
        number
    }
}

impl NotedTable {
    pub fn number_of(table: &dyn Table) -> Option<usize> {
        (table as &dyn Any).downcast_ref::<NotedTable>().map(|table| table.number)
    }

    pub fn figure<T: Serialize + DeserializeOwned>(
        &self,
        question: String,
        ask_real: impl FnOnce(&dyn Table) -> Option<T>,
    ) -> Option<T> {
        self.ask(&self.figures, question, ask_real)
    }

    pub fn revealing<T: Serialize + DeserializeOwned>(
        &self,
        question: String,
        ask_real: impl FnOnce(&dyn Table) -> Option<T>,
    ) -> Option<T> {
        self.ask(&self.revealing, question, ask_real)
    }

    /// Even a fresh answer is read from its note, so that it is rounded as a later reader's is.
    fn ask<T: Serialize + DeserializeOwned>(
        &self,
        answers: &Mutex<Answers>,
        question: String,
        ask_real: impl FnOnce(&dyn Table) -> Option<T>,
    ) -> Option<T> {
        if !answers.lock().contains_key(&question) {
            let answer = to_raw_value(&ask_real(self.real.as_deref()?)).ok()?;
            answers.lock().insert(question.clone(), answer);
        }
        serde_json::from_str(answers.lock()[&question].get()).ok()?
    }

    /// With their positions, since names may repeat.
    pub fn names(&self, columns: impl IntoIterator<Item = usize>) -> String {
        let name = |at: usize| match self.schema.columns.get(at) {
            Some(field) => format!("{} #{at}", field.name),
            None => "the row's ordinal".into(),
        };
        format!("({})", columns.into_iter().map(name).collect::<Vec<_>>().join(", "))
    }
}

pub fn in_words(scalars: &Scalars, values: &[ScalarId]) -> String {
    values.iter().map(|&it| scalars.display(it).to_string()).collect::<Vec<_>>().join("; ")
}

impl Table for NotedTable {
    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn inner(&self) -> Option<&dyn Table> {
        self.real.as_deref()
    }

    fn row_count(&self) -> Option<u64> {
        self.figure("row count".into(), |real| real.row_count())
    }

    fn bounds(&self, column: usize) -> Bounds {
        let name = self.names([column]);
        let nulls = self.figure(format!("never and always NULL {name}"), |real| {
            Some(real.bounds(column)).map(|it| (it.never_null, it.always_null))
        });
        let range = self.revealing(format!("{BOUNDS} {name}"), |real| {
            Some(real.bounds(column)).map(|it| (it.min, it.max))
        });
        let ((never_null, always_null), (min, max)) =
            (nulls.unwrap_or_default(), range.unwrap_or_default());
        Bounds { min, max, never_null, always_null }
    }

    fn extremes(&self, column: usize) -> Option<(Value, Value)> {
        self.revealing(format!("{EXTREMES} {}", self.names([column])), |real| real.extremes(column))
    }

    fn proves_unique(&self, column: usize) -> bool {
        let question = format!("unique {}", self.names([column]));
        self.figure(question, |real| Some(real.proves_unique(column))).unwrap_or(false)
    }

    fn discovered(&self, column: usize) -> Discovered {
        let question = format!("discovered {}", self.names([column]));
        self.figure(question, |real| Some(real.discovered(column))).unwrap_or_default()
    }

    fn indexes(&self) -> Vec<TableIndex> {
        let Some(shelf) = self.shelf.upgrade() else { return Vec::new() };
        let noted = self.figure(INDEXES.into(), |real| {
            let note = |it: TableIndex| (it.name, it.columns, it.covered, shelf.add(it.rows));
            Some(real.indexes().into_iter().map(note).collect::<Vec<_>>())
        });
        let are_copies = |real: &dyn Table| Some(real.indexes().iter().any(|it| it.is_copy));
        let is_copy = self.figure("has copies".into(), are_copies).unwrap_or(false);
        let index = |(name, columns, covered, rows)| {
            Some(TableIndex { name, columns, covered, is_copy, rows: shelf.get(rows)? })
        };
        noted.into_iter().flatten().filter_map(index).collect()
    }

    fn portions(&self, scalars: &Scalars, filter: &Filtered) -> Vec<Portion> {
        let question = format!("portions of [{}]", in_words(scalars, &filter.predicates));
        self.revealing(question, |real| Some(real.portions(scalars, filter))).unwrap_or_default()
    }

    fn pushdown(&self) -> Option<&dyn Pushdown> {
        self.figure("takes work".into(), |real| real.pushdown().map(|_| true)).map(|_| self as _)
    }

    fn estimate_rows(&self) -> f64 {
        self.figure("rows".into(), |real| Some(real.estimate_rows())).unwrap_or(1000.0)
    }

    fn portability(&self) -> Option<Portability> {
        self.figure("portability".into(), |real| real.portability())
    }

    fn estimate_frequent(&self, column: usize) -> Vec<(Value, f64)> {
        let question = format!("frequent {}", self.names([column]));
        self.revealing(question, |real| Some(real.estimate_frequent(column))).unwrap_or_default()
    }

    fn estimate_distinct(&self, columns: &[usize]) -> f64 {
        let question = format!("distinct {}", self.names(columns.iter().copied()));
        let distinct = self.figure(question, |real| Some(real.estimate_distinct(columns)));
        distinct.unwrap_or_else(|| self.estimate_rows().max(1.0))
    }

    fn estimate_selectivity(
        &self,
        scalars: &Scalars,
        columns: &[ScanColumn],
        predicates: &[ScalarId],
    ) -> Option<f64> {
        let read = self.names(Filtered::new(scalars, columns, predicates).positions());
        let question = format!("selectivity {read} of {}", in_words(scalars, predicates));
        let exact = self
            .revealing(question, |real| real.estimate_selectivity(scalars, columns, predicates));
        // Once the literals are redacted, that of a filter on the same columns is the best guess.
        let similar = self.figure(format!("selectivity {read}"), |_| exact);
        exact.or(similar)
    }

    fn estimate_matches(
        &self,
        scalars: &Scalars,
        filter: &Filtered,
        partners: &[Partner],
        tables: &[Arc<dyn Table>],
    ) -> Option<Matching> {
        let mut question = format!("matches of [{}]", in_words(scalars, &filter.predicates));
        for Partner { table, filter, keys } in partners {
            let (table, filter) = (
                NotedTable::number_of(&*tables[table.index()])?,
                in_words(scalars, &filter.predicates),
            );
            question += &format!(" in table {table} on {keys:?} [{filter}]");
        }
        let ask = |real: &dyn Table| real.estimate_matches(scalars, filter, partners, tables);
        // A bundle may have been edited.
        self.revealing(question, ask).filter(|answer| {
            answer.partners.iter().all(|&partner| partner < partners.len())
                && answer.kinds.iter().all(|kind| kind.matches.len() == answer.partners.len())
        })
    }

    fn estimate_clustering(&self, column: usize) -> f64 {
        let question = format!("clustering {}", self.names([column]));
        self.figure(question, |real| Some(real.estimate_clustering(column))).unwrap_or(0.0)
    }
}
