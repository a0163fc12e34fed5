//! A catalog that notes the real one's answers, or answers from such notes.

use std::cell::RefCell;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use thalweg_plan::{
    Catalog, Constant, DataType, Macro, Moment, Query, Relation, Result, StoredTable, Table,
    TableCall, TableDefinition, Value, View, error,
};

use super::table::Shelf;

pub type Lookups = Vec<(Question, Answer)>;

/// Those whose arguments may be values go by their turn, so that redaction does not lose them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Question {
    Relation(Vec<String>),
    StoredTable(Vec<String>),
    ReferencingTables(Vec<String>),
    Macro(Vec<String>),
    Type(Vec<String>),
    Variable(String),
    Now,
    InTurn(usize),
}

impl Question {
    /// The last part of the name that it asks about, as SQL.
    pub fn name(&self) -> String {
        let (Question::Relation(name) | Question::Macro(name)) = self else {
            return "unnamed".into();
        };
        thalweg_sql::quoted_name(name.last().map_or("", String::as_str))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Answer {
    /// By its number on the shelf.
    Table(usize),
    Stored(Vec<Stored>),
    View(Arc<View>),
    Macro(Arc<Macro>),
    Type(DataType),
    Constant(Constant),
    Time(i64),
    Rows(Vec<Vec<Value>>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stored {
    pub name: Vec<String>,
    pub definition: Arc<TableDefinition>,
    pub rows: usize,
    replaces_whole_rows: bool,
}

pub struct NotedCatalog<'a> {
    real: Option<&'a dyn Catalog>,
    shelf: Arc<Shelf>,
    lookups: RefCell<Lookups>,
    turns: RefCell<usize>,
    /// Those in the arguments of table functions, however the statement put them together.
    passwords: RefCell<Vec<String>>,
}

impl<'a> NotedCatalog<'a> {
    pub fn recording(real: &'a dyn Catalog, shelf: Arc<Shelf>) -> NotedCatalog<'a> {
        NotedCatalog { real: Some(real), ..NotedCatalog::replaying(Vec::new(), shelf) }
    }

    pub fn replaying(lookups: Lookups, shelf: Arc<Shelf>) -> NotedCatalog<'a> {
        NotedCatalog {
            real: None,
            shelf,
            lookups: lookups.into(),
            turns: 0.into(),
            passwords: RefCell::default(),
        }
    }

    /// Also returns the passwords that were met.
    pub fn into_notes(self) -> (Lookups, Vec<String>) {
        (self.lookups.into_inner(), self.passwords.into_inner())
    }

    fn ask(
        &self,
        question: Question,
        ask_real: impl FnOnce(&dyn Catalog) -> Result<Option<Answer>>,
    ) -> Result<Option<Answer>> {
        if let Some((_, answer)) =
            self.lookups.borrow().iter().find(|(asked, _)| *asked == question)
        {
            return Ok(Some(answer.clone()));
        }
        let answer = self.real.map_or(Ok(None), ask_real)?;
        self.lookups.borrow_mut().extend(answer.clone().map(|answer| (question, answer)));
        Ok(answer)
    }

    /// Asks what the real catalog cannot fail to answer.
    fn look_up(
        &self,
        question: Question,
        ask_real: impl FnOnce(&dyn Catalog) -> Option<Answer>,
    ) -> Option<Answer> {
        self.ask(question, |real| Ok(ask_real(real))).ok()?
    }

    fn next_turn(&self) -> Question {
        Question::InTurn(self.turns.replace_with(|turns| *turns + 1))
    }

    fn note_relation(&self, relation: Relation) -> Answer {
        match relation {
            Relation::Table(table) => Answer::Table(self.shelf.add(table)),
            Relation::Stored(table) => self.note_stored(vec![table]),
            Relation::View(view) => Answer::View(view),
        }
    }

    fn note_stored(&self, tables: Vec<StoredTable>) -> Answer {
        let note = |StoredTable { name, definition, rows, replaces_whole_rows }| Stored {
            name,
            definition,
            rows: self.shelf.add(rows),
            replaces_whole_rows,
        };
        Answer::Stored(tables.into_iter().map(note).collect())
    }

    fn as_relation(&self, answer: Option<Answer>) -> Option<Relation> {
        match answer? {
            Answer::Table(number) => self.shelf.get(number).map(Relation::Table),
            Answer::View(view) => Some(Relation::View(view)),
            other => self.as_stored(Some(other)).pop().map(Relation::Stored),
        }
    }

    fn as_stored(&self, answer: Option<Answer>) -> Vec<StoredTable> {
        let Some(Answer::Stored(tables)) = answer else { return Vec::new() };
        let table = |Stored { name, definition, rows, replaces_whole_rows }: Stored| {
            let (rows, width) = (self.shelf.get(rows)?, definition.columns.len());
            // A bundle may have been edited.
            let is_whole = (1..=rows.schema().columns.len()).contains(&width);
            is_whole.then_some(StoredTable { name, definition, rows, replaces_whole_rows })
        };
        tables.into_iter().filter_map(table).collect()
    }
}

impl Catalog for NotedCatalog<'_> {
    fn relation(&self, name: &[String]) -> Result<Option<Relation>> {
        let ask = |real: &dyn Catalog| Ok(real.relation(name)?.map(|it| self.note_relation(it)));
        Ok(self.as_relation(self.ask(Question::Relation(name.into()), ask)?))
    }

    fn relation_at(&self, name: &[String], moment: Moment) -> Result<Option<Relation>> {
        let ask = |real: &dyn Catalog| {
            Ok(real.relation_at(name, moment)?.map(|it| self.note_relation(it)))
        };
        Ok(self.as_relation(self.ask(self.next_turn(), ask)?))
    }

    fn relation_names(&self) -> Vec<String> {
        self.real.map_or(Vec::new(), Catalog::relation_names)
    }

    fn stored_table(&self, name: &[String]) -> Result<StoredTable> {
        let ask = |real: &dyn Catalog| Ok(Some(self.note_stored(vec![real.stored_table(name)?])));
        let table = self.as_stored(self.ask(Question::StoredTable(name.into()), ask)?).pop();
        table.ok_or_else(|| error!(Catalog, "it has no table \"{}\"", name.join(".")))
    }

    fn referencing_tables(&self, name: &[String]) -> Vec<StoredTable> {
        let ask = |real: &dyn Catalog| Some(self.note_stored(real.referencing_tables(name)));
        self.as_stored(self.look_up(Question::ReferencingTables(name.into()), ask))
    }

    fn find_macro(&self, name: &[String]) -> Option<Arc<Macro>> {
        let ask = |real: &dyn Catalog| real.find_macro(name).map(Answer::Macro);
        let Answer::Macro(found) = self.look_up(Question::Macro(name.into()), ask)? else {
            return None;
        };
        Some(found)
    }

    fn find_type(&self, name: &[String]) -> Option<DataType> {
        let ask = |real: &dyn Catalog| real.find_type(name).map(Answer::Type);
        let Answer::Type(found) = self.look_up(Question::Type(name.into()), ask)? else {
            return None;
        };
        Some(found)
    }

    fn variable(&self, name: &str) -> Option<Constant> {
        let ask = |real: &dyn Catalog| real.variable(name).map(Answer::Constant);
        let Answer::Constant(found) = self.look_up(Question::Variable(name.into()), ask)? else {
            return None;
        };
        Some(found)
    }

    fn now(&self) -> i64 {
        match self.look_up(Question::Now, |real| Some(Answer::Time(real.now()))) {
            Some(Answer::Time(time)) => time,
            _ => 0,
        }
    }

    fn call_table_function(&self, call: &TableCall) -> Result<Arc<dyn Table>> {
        let texts = call.arguments.iter().filter_map(|argument| argument.value.as_str());
        self.passwords.borrow_mut().extend(texts.flat_map(passwords_in));
        let ask = |real: &dyn Catalog| {
            Ok(Some(Answer::Table(self.shelf.add(real.call_table_function(call)?))))
        };
        match self.as_relation(self.ask(self.next_turn(), ask)?) {
            Some(Relation::Table(table)) => Ok(table),
            _ => Err(error!(Catalog, "it has no table for the call of {}", call.name)),
        }
    }

    fn run(&self, query: Query) -> Result<Vec<Vec<Value>>> {
        match self.ask(self.next_turn(), |real| Ok(Some(Answer::Rows(real.run(query)?))))? {
            Some(Answer::Rows(rows)) => Ok(rows),
            _ => Err(error!(Catalog, "the statement binds by rows that were left out")),
        }
    }
}

fn passwords_in(text: &str) -> Vec<String> {
    let starred = thalweg_net::with_starred_passwords(text);
    let pairs: Vec<_> = text.bytes().zip(starred.bytes()).collect();
    let hidden = pairs.split(|&(_, shown)| shown != b'*').filter(|run| !run.is_empty());
    hidden
        .filter_map(|run| String::from_utf8(run.iter().map(|pair| pair.0).collect()).ok())
        .collect()
}
