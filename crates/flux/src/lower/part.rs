//! The tables of one schema, as one relation.

use itertools::Itertools;
use thalweg_plan::{
    ColumnId, ColumnSet, DataType, Rel, RelId, Result, ScalarId, SetOp, SortKey, SortOrder, bail,
    error,
};

use super::EmptyWindows;
use crate::interpreter::Interpreter;
use crate::value::{Name, TIME, is_number, type_name};

#[derive(Clone)]
pub struct Part {
    pub rel: RelId,
    pub columns: Vec<Column>,
    /// The order of rows within a table. No two of its rows tie.
    pub order: Vec<SortKey>,
    /// How many of the last keys of `order` the relation's own order stands in for.
    pub presorted: usize,
    pub numbering: Option<Numbering>,
    /// Where this is not true, a row only says that its table exists. So tables outlive their rows.
    pub is_live: Option<ScalarId>,
    /// Whether the key is constant and its table exists even if the relation is empty. Then all
    /// rows are live.
    pub always_exists: bool,
    pub empty_windows: Option<EmptyWindows>,
    /// What the last `range` left, from the start up to the stop.
    pub bounds: Option<(i64, i64)>,
    pub origin: Origin,
    /// Whether its keys have changed, so that another part of the stream may share some.
    pub is_rekeyed: bool,
}

#[derive(Clone)]
pub struct Column {
    pub name: Name,
    /// In the key it is a literal, or has a [`basis`](super::Builder::basis).
    pub value: ScalarId,
    pub in_key: bool,
    pub presence: Presence,
}

/// Which of a part's tables have a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Always,
    /// Those in which it is not all null, as for a tag that only some series have.
    UnlessNull,
}

/// The order in which a source gave its tables. Without one, they are in the order of their keys.
#[derive(Clone)]
pub struct Numbering {
    pub column: ColumnId,
    /// The columns of the key that the number determines.
    pub covers: ColumnSet,
}

/// How near the rows still are to those of a bucket. `ordinal` is that of its scan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Derived,
    /// A table for each series, with one row for each time, and no empty tables.
    Series {
        ordinal: ColumnId,
    },
    /// Several series in a table.
    Grouped {
        ordinal: ColumnId,
    },
}

/// Flux puts nulls first, in either direction.
pub fn ascending(column: ColumnId) -> SortKey {
    SortKey { column, order: SortOrder { descending: false, nulls_first: true } }
}

pub fn reversed(order: &[SortKey]) -> Vec<SortKey> {
    let reverse = |&SortKey { column, order }: &SortKey| SortKey {
        column,
        order: SortOrder { descending: !order.descending, nulls_first: !order.nulls_first },
    };
    order.iter().map(reverse).collect()
}

impl Column {
    pub fn new(name: impl Into<Name>, value: ScalarId) -> Column {
        Column { name: name.into(), value, in_key: false, presence: Presence::Always }
    }

    pub fn key(name: impl Into<Name>, value: ScalarId) -> Column {
        Column { in_key: true, ..Column::new(name, value) }
    }
}

impl Part {
    /// Tables of at most one row, until `order` is set.
    pub fn new(rel: RelId, columns: Vec<Column>) -> Part {
        Part {
            rel,
            columns,
            order: Vec::new(),
            presorted: 0,
            numbering: None,
            is_live: None,
            always_exists: false,
            empty_windows: None,
            bounds: None,
            origin: Origin::Derived,
            is_rekeyed: false,
        }
    }

    pub fn find(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| *column.name == *name)
    }

    pub fn position(&self, name: &str) -> Result<usize> {
        self.columns.iter().position(|column| *column.name == *name).ok_or_else(|| {
            let names = self.columns.iter().map(|column| &*column.name);
            error!(InvalidInput, "column \"{name}\" doesn't exist").suggest(name, names)
        })
    }

    pub fn value(&self, name: &str) -> Result<ScalarId> {
        Ok(self.columns[self.position(name)?].value)
    }

    pub fn time(&self, cx: &Interpreter, name: &str) -> Result<ScalarId> {
        self.typed(cx, name, "time", |ty| *ty == TIME)
    }

    pub fn number(&self, cx: &Interpreter, name: &str) -> Result<ScalarId> {
        self.typed(cx, name, "a number", is_number)
    }

    fn typed(
        &self,
        cx: &Interpreter,
        name: &str,
        wanted: &str,
        fits: fn(&DataType) -> bool,
    ) -> Result<ScalarId> {
        let value = self.value(name)?;
        match cx.ir.ty(value) {
            ty if fits(&ty) => Ok(value),
            ty => {
                bail!(InvalidInput, "column \"{name}\" is of type {}, not {wanted}", type_name(&ty))
            }
        }
    }

    /// The columns of the key, by name, except that the bounds of windows come last.
    pub fn key(&self) -> Vec<&Column> {
        let key = self.columns.iter().filter(|column| column.in_key);
        key.sorted_by_key(|it| (matches!(&*it.name, "_start" | "_stop"), &it.name)).collect()
    }

    /// The relation's columns that tell tables apart, and put them in order.
    pub fn table_columns(&self, cx: &Interpreter) -> Vec<ColumnId> {
        let bases = self.key().into_iter().filter_map(|column| cx.ir.basis(column.value));
        self.numbering.iter().map(|numbering| numbering.column).chain(bases).unique().collect()
    }

    pub fn has_constant_key(&self, cx: &Interpreter) -> bool {
        self.table_columns(cx).is_empty()
    }

    /// The test that `value` is not null, unless a filter has just seen to that.
    pub fn null_check(&self, cx: &Interpreter, value: ScalarId) -> Option<ScalarId> {
        Some(cx.ir.has_value(value)).filter(|test| !cx.ir.filters_of(self.rel).1.contains(test))
    }

    /// Makes a column of the relation hold `value`.
    pub fn settle(&mut self, cx: &Interpreter, name: &str, value: ScalarId) -> ColumnId {
        let (rel, columns) = cx.ir.project(self.rel, &[(name, value)]);
        self.rel = rel;
        columns[0]
    }

    /// A column that sorts as `value` does, unless that is constant.
    pub fn sortable(&mut self, cx: &Interpreter, name: &str, value: ScalarId) -> Option<ColumnId> {
        let is_constant = cx.ir.as_literal(value).is_some();
        (!is_constant).then(|| cx.ir.basis(value).unwrap_or_else(|| self.settle(cx, name, value)))
    }

    /// Sorts each table by `keys`. Rows that tie stay in order.
    pub fn sort_first_by(&mut self, keys: impl IntoIterator<Item = SortKey>) {
        let presorted = self.order[self.order.len() - self.presorted..].to_vec();
        let all = keys.into_iter().chain(self.order.drain(..));
        self.order = all.unique_by(|key| key.column).collect();
        self.presorted = if self.order.ends_with(&presorted) { presorted.len() } else { 0 };
    }

    /// Gives a column a value, at the end if it is new. One in the key stays there.
    pub fn set(&mut self, cx: &Interpreter, name: &str, value: ScalarId) {
        let mut columns = self.columns.clone();
        match columns.iter_mut().find(|column| *column.name == *name) {
            Some(column) => (column.value, column.presence) = (value, Presence::Always),
            None => columns.push(Column::new(name, value)),
        }
        self.set_columns(cx, columns);
    }

    /// Changes the columns, and so perhaps the key. Tables that merge follow one another.
    pub fn set_columns(&mut self, cx: &Interpreter, mut columns: Vec<Column>) {
        for column in columns.iter_mut().filter(|column| column.in_key) {
            if cx.ir.as_literal(column.value).is_none() && cx.ir.basis(column.value).is_none() {
                column.value = cx.ir.read(self.settle(cx, &column.name, column.value));
            }
        }
        let named_key = |part: &Part| {
            part.key().iter().map(|column| (column.name.clone(), column.value)).collect_vec()
        };
        let (old_key, old) = (named_key(self), self.table_columns(cx));
        self.columns = columns;
        self.is_rekeyed |= old_key != named_key(self);
        let new = self.table_columns(cx);
        if new.iter().any(|column| !old.contains(column)) {
            self.drop_empty_tables(cx);
        }
        if old.iter().any(|column| !new.contains(column)) {
            self.concatenate(cx, old);
        }
        if self.columns.is_empty() {
            self.retain_rows(cx, cx.ir.truth(false));
        }
    }

    /// The same where the new key follows from the old, so that empty tables have one too.
    pub fn set_columns_of_all_tables(&mut self, cx: &Interpreter, columns: Vec<Column>) {
        let is_live = self.is_live.take();
        self.set_columns(cx, columns);
        self.is_live = is_live;
    }

    /// Orders rows by the tables that they were in, which `old` told apart.
    pub fn concatenate(&mut self, cx: &Interpreter, mut old: Vec<ColumnId>) {
        if let Some(Numbering { column, covers }) = self.numbering.take() {
            old.retain(|it| !covers.contains(*it));
            // A source's own order has its tables in turn.
            if old == [column] && self.presorted == self.order.len() && self.presorted > 0 {
                old.clear();
            }
        }
        let new = self.table_columns(cx);
        old.retain(|column| !new.contains(column));
        if let (Origin::Series { ordinal }, false) = (self.origin, old.is_empty()) {
            self.origin = Origin::Grouped { ordinal };
        }
        self.sort_first_by(old.into_iter().map(ascending));
    }

    pub fn drop_empty_tables(&mut self, cx: &Interpreter) {
        self.always_exists = false;
        if let Some(is_live) = self.is_live.take() {
            self.rel = cx.ir.filter(self.rel, is_live);
        }
    }

    /// Keeps the rows that pass, where every table that has rows has one that does.
    pub fn thin(&mut self, cx: &Interpreter, test: ScalarId) {
        let is_placeholder =
            self.is_live.map(|it| cx.ir.not(cx.ir.coalesce(it, cx.ir.truth(false))));
        self.rel =
            cx.ir.filter(self.rel, cx.ir.or(is_placeholder.into_iter().chain([test]).collect()));
    }

    /// Keeps the rows that pass, and all tables.
    pub fn retain_rows(&mut self, cx: &Interpreter, test: ScalarId) {
        match self.always_exists {
            true => self.rel = cx.ir.filter(self.rel, test),
            false => {
                self.is_live = Some(cx.ir.and(self.is_live.into_iter().chain([test]).collect()))
            }
        }
    }

    /// Makes the query fail if `test` holds for any row.
    pub fn fail_where(&mut self, cx: &Interpreter, test: ScalarId, message: &str) -> Result<()> {
        let test = cx.ir.and(self.is_live.into_iter().chain([test]).collect());
        let failure = cx.ir.failure(message, &DataType::Boolean)?;
        self.rel = cx.ir.filter(self.rel, cx.ir.case(vec![(test, failure)], cx.ir.truth(true)));
        Ok(())
    }

    /// The relation's columns that the part reads.
    pub fn columns_read(&self, cx: &Interpreter) -> ColumnSet {
        let values = self.columns.iter().map(|column| column.value).chain(self.is_live);
        let order = self.order.iter().map(|key| key.column);
        let mut read: ColumnSet = order.chain(self.table_columns(cx)).collect();
        values.for_each(|value| read.union_with(&cx.ir.columns_of(value)));
        read
    }

    /// Makes a row stand for the table that [`always_exists`](Self::always_exists).
    pub fn add_placeholder(&mut self, cx: &Interpreter) {
        if !std::mem::take(&mut self.always_exists) {
            return;
        }
        let is_live = self.settle(cx, "is_live", cx.ir.truth(true));
        self.is_live = Some(cx.ir.read(is_live));
        let own = self.columns_read(cx).iter().collect_vec();
        let copies = || own.iter().map(|&column| cx.ir.copy_column(column)).collect_vec();
        let (blank, columns) = (copies(), copies());
        let nulls = own.iter().map(|&column| cx.ir.null(&cx.ir.ty(cx.ir.read(column)))).collect();
        let placeholder = cx.ir.add(Rel::Values { columns: blank.clone(), rows: vec![nulls] });
        let inputs = vec![(self.rel, own.clone()), (placeholder, blank)];
        self.rename_columns(cx, own.into_iter().zip(columns.clone()).collect());
        self.rel = cx.ir.add(Rel::SetOp { op: SetOp::Union, all: true, inputs, columns });
        self.origin = Origin::Derived;
    }
}
