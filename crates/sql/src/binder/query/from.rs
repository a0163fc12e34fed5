//! The tables of FROM.

use std::collections::hash_map::Entry;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use thalweg_plan::{
    ColumnId, DataType, Error, JoinKind, Moment, Rel, Relation, Result, ScanColumn, ScanSource,
    StoredTable, Table, TableCall, View, error,
};

use crate::ast::{Alias, Body, Expr, Path, Source, TableRef};
use crate::binder::level::{Clause, Level};
use crate::binder::scope::{Column, Input, Reach, Scope};
use crate::binder::{Binder, Output};
use crate::parser;

const ROW_ID: &str = "rowid";

/// The files and table functions that a statement has opened. It opens each once, which also
/// makes all its scans of a file read one version.
#[derive(Default)]
pub(in crate::binder) struct Opened {
    by_name: HashMap<Vec<String>, Arc<dyn Table>>,
    by_call: HashMap<TableCall, Arc<dyn Table>>,
}

impl Binder<'_> {
    pub(in crate::binder) fn from(&mut self, tables: &[TableRef]) -> Result<Input> {
        let Some((first, rest)) = tables.split_first() else {
            return Ok(Input { rel: self.unit(), scope: Scope::default() });
        };
        let first = self.within(Level::new(Clause::Other("FROM")), |binder| binder.table(first))?;
        self.cross_join(first, rest)
    }

    /// Each table may read the columns of those before it.
    pub(in crate::binder) fn cross_join(
        &mut self,
        mut left: Input,
        tables: &[TableRef],
    ) -> Result<Input> {
        self.within(Level::new(Clause::Other("FROM")), |binder| {
            for table in tables {
                let right = binder.seeing(&mut left.scope, |binder| binder.table(table))?;
                left.rel = binder.join(JoinKind::Inner, left.rel, right.rel, Vec::new());
                left.scope.columns.extend(right.scope.columns);
            }
            Ok(left)
        })
    }

    pub(in crate::binder) fn table(&mut self, table: &TableRef) -> Result<Input> {
        self.nested(table.span, |binder| {
            let start = binder.mark();
            let mut input = binder.source(table)?;
            if table.alias.is_some() || !matches!(table.source, Source::Joins(..)) {
                binder.bound_tables.push(start..binder.mark());
            }
            if let Some(alias) = &table.alias {
                input = aliased(input, alias)?;
            }
            if let Some(sample) = &table.sample {
                input.rel = binder.sample(input.rel, sample)?;
            }
            Ok(input)
        })
    }

    fn source(&mut self, table: &TableRef) -> Result<Input> {
        match &table.source {
            Source::Named(name) => self.named_table(name),
            Source::Indexed(name, index) => self.indexed_table(name, index),
            Source::Past { name, is_version, moment } => {
                let moment = self.moment(*is_version, moment)?;
                let outer = self.past.replace(moment);
                let input =
                    self.relation(&name.to_name()).and_then(|it| self.read_relation(name, it));
                self.past = outer;
                input
            }
            Source::Function { name, arguments, with_ordinality } => {
                self.table_function(name, arguments, *with_ordinality, table.alias.as_ref())
            }
            Source::Subquery(query) => {
                let is_values = matches!(query.body, Body::Values(_));
                Ok(self.query(query)?.into_input(if is_values {
                    "valueslist"
                } else {
                    "unnamed_subquery"
                }))
            }
            Source::Joins(first, joins) => {
                let (start, first) = (self.mark(), self.table(first)?);
                joins.iter().try_fold(first, |left, join| self.join_clause(left, start, join))
            }
            Source::Pivot(pivot) => Ok(self.pivot(pivot)?.into_input("unnamed_pivot")),
            Source::Unpivot(unpivot) => Ok(self.unpivot(unpivot)?.into_input("unnamed_pivot")),
        }
    }

    fn named_table(&mut self, path: &Path) -> Result<Input> {
        if let Some(cte) = path.as_single()
            && let Some(rows) = self.scan_cte(cte)?
        {
            return Ok(Input { rel: rows.rel, scope: Scope::new(&path.to_name(), rows.columns) });
        }
        let relation = self.relation(&path.to_name())?;
        self.read_relation(path, relation)
    }

    fn moment(&mut self, is_version: bool, moment: &Expr) -> Result<Moment> {
        let ty = if is_version { DataType::BigInt } else { DataType::TimestampTz };
        let value = self.constant_as(moment, &ty, "AT")?.as_int();
        let value =
            value.ok_or_else(|| error!(Binder, "AT cannot be NULL").at(moment.span))? as i64;
        Ok(if is_version { Moment::Version(value) } else { Moment::Time(value) })
    }

    fn read_relation(&mut self, path: &Path, relation: Option<Relation>) -> Result<Input> {
        let mut name = path.to_name();
        let rows = match relation {
            Some(Relation::Stored(stored)) => {
                self.note_references(&stored);
                return Ok(self.scan_stored(&stored, &stored.name).0);
            }
            Some(Relation::Table(table)) => {
                // A file goes by its name without folder and extensions.
                if let [file] = &mut name[..] {
                    let stem =
                        file.rsplit(['/', '\\']).next().and_then(|last| last.split('.').next());
                    *file = stem.unwrap_or_default().into();
                }
                self.scan(table, None)
            }
            Some(Relation::View(view)) => self.view(&view, path)?,
            None => return Err(self.unknown_relation(path)),
        };
        Ok(Input { rel: rows.rel, scope: Scope::new(&name, rows.columns) })
    }

    pub(super) fn relation(&mut self, name: &[String]) -> Result<Option<Relation>> {
        let (catalog, past) = (self.context.catalog, self.past);
        let find = |name: &[String]| match past {
            Some(moment) => catalog.relation_at(name, moment),
            None => catalog.relation(name),
        };
        // In a view, a bare name is of the view's own schema first. One with a dot is a file's.
        if let (Some(view), [bare]) = (self.views.last(), name)
            && !bare.contains('.')
            && let Ok(Some(sibling @ (Relation::Stored(_) | Relation::View(_)))) =
                find(&[&view.schema, name].concat())
        {
            return Ok(Some(sibling));
        }
        if past.is_some() {
            // A file has no past, but a view may read one.
            let file =
                || catalog.relation(name).ok()?.filter(|it| matches!(it, Relation::Table(_)));
            return Ok(find(name)?.or_else(|| self.views.last().and_then(|_| file())));
        }
        if let Some(table) = self.opened.by_name.get(name) {
            return Ok(Some(Relation::Table(table.clone())));
        }
        let relation = catalog.relation(name)?;
        if let Some(Relation::Table(table)) = &relation {
            self.opened.by_name.insert(name.into(), table.clone());
        }
        Ok(relation)
    }

    pub(super) fn scan_function(&mut self, call: TableCall) -> Result<Output> {
        let table = match self.opened.by_call.entry(call) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => {
                let table = self.context.catalog.call_table_function(new.key())?;
                new.insert(table).clone()
            }
        };
        Ok(self.scan(table, None))
    }

    /// Reads every column, and the row's ordinal into `ordinal`.
    pub(in crate::binder) fn scan(
        &mut self,
        table: Arc<dyn Table>,
        ordinal: Option<ColumnId>,
    ) -> Output {
        let fields = table.schema().columns.iter();
        let column = |field: &thalweg_plan::Field| {
            (field.name.clone(), self.ir.scalars.new_column(&field.name, field.ty.clone()))
        };
        let columns: Vec<_> = fields.map(column).collect();
        let scanned = columns.iter().map(|(_, id)| *id).zip(0..);
        let scanned = scanned.chain(ordinal.map(|id| (id, ScanColumn::ROW_ORDINAL)));
        let scanned = scanned.map(|(id, position)| ScanColumn { id, position }).collect();
        let source = ScanSource::Table(self.ir.add_table(table));
        Output { rel: self.ir.add(Rel::Scan { source, columns: scanned }), columns }
    }

    /// Also returns the rows' ordinal, which a query may read as `rowid`.
    pub(in crate::binder) fn scan_stored(
        &mut self,
        table: &StoredTable,
        qualifier: &[String],
    ) -> (Input, ColumnId) {
        let ordinal = self.ir.scalars.new_column(ROW_ID, DataType::BigInt);
        let Output { rel, columns } = self.scan(table.rows.clone(), Some(ordinal));
        self.stored_scans.push((columns[0].1, table.definition.clone()));
        let mut scope = Scope::new(qualifier, columns);
        let (listed, hidden) = scope.columns.split_at_mut(table.definition.columns.len());
        for column in hidden {
            let is_shadowed = listed.iter().any(|own| own.name.eq_ignore_ascii_case(&column.name));
            column.reach = Reach::Unlisted;
            if is_shadowed {
                column.name.clear();
            }
        }
        // A remote table's ordinals last for one scan, so they are no ids to show.
        if table.rows.pushdown().is_none()
            && !scope.columns.iter().any(|column| column.name.eq_ignore_ascii_case(ROW_ID))
        {
            let table = scope.columns[0].table.clone();
            scope.columns.push(Column {
                name: ROW_ID.into(),
                id: ordinal,
                table,
                reach: Reach::Unlisted,
            });
        }
        (Input { rel, scope }, ordinal)
    }

    fn view(&mut self, view: &Arc<View>, name: &Path) -> Result<Output> {
        let is_outermost = self.views.is_empty();
        if self.views.iter().any(|open| Arc::ptr_eq(open, view)) {
            return Err(error!(Binder, "view {name} is defined in terms of itself"));
        }
        self.view_uses += 1;
        self.views.push(view.clone());
        let rows = self.stored(name.span(), |binder| binder.query(&parser::query(&view.sql)?));
        self.views.pop();
        let within = |error: Error| {
            if is_outermost { error.within(format!("in view {name}")) } else { error }
        };
        let mut rows = rows.map_err(within)?;
        rows.rename(&view.aliases);
        Ok(rows.with_unique_names())
    }

    fn unknown_relation(&self, path: &Path) -> Error {
        let known = self.context.catalog.relation_names().into_iter().chain(self.cte_names());
        let error = error!(Catalog, "table \"{}\" does not exist", path.to_name().join("."));
        error.at(path.span()).suggest(&path.last().text, known)
    }
}

fn aliased(mut input: Input, Alias { name, columns }: &Alias) -> Result<Input> {
    let width = input.scope.listed().count();
    if let Some(extra) = columns.get(width) {
        let error = error!(Binder, "table \"{}\" has only {width} columns to name", name.text);
        return Err(error.at(extra.span));
    }
    // A join under one alias may have repeated names, and so may a list of new ones.
    let is_join = input.scope.columns.windows(2).any(|pair| pair[0].table != pair[1].table);
    if is_join || !columns.is_empty() {
        let mut rows = input.into_output();
        rows.rename(columns.iter().map(|column| &column.text));
        return Ok(rows.into_input(&name.text));
    }
    let table: Rc<[String]> = Rc::from([name.text.clone()]);
    input.scope.columns.retain(|column| column.reach != Reach::Qualified);
    input.scope.columns.iter_mut().for_each(|column| column.table = table.clone());
    Ok(input)
}
