//! Hints: `table@index`, `INNER HASH JOIN` and `/*+ LEADING(...) */`.

use std::ops::Range;

use thalweg_plan::physical::JoinMethod;
use thalweg_plan::{ColumnSet, Extent, JoinHint, Relation, Result, Span, TableId, error};

use crate::ast::{Ident, Path};
use crate::binder::Binder;
use crate::binder::scope::{Input, Scope};
use crate::binder::types::check_unique;

/// How many columns and tables there are at some point of binding.
#[derive(Clone, Copy)]
pub(in crate::binder) struct Mark {
    columns: usize,
    tables: usize,
}

fn extent(Range { start, end }: Range<Mark>) -> Extent {
    Extent::new(start.columns..end.columns, start.tables..end.tables)
}

impl Binder<'_> {
    pub(super) fn mark(&self) -> Mark {
        Mark { columns: self.ir.scalars.column_count(), tables: self.ir.tables.len() }
    }

    /// `@primary` is the table itself.
    pub(super) fn indexed_table(&mut self, path: &Path, index: &Ident) -> Result<Input> {
        let Some(Relation::Stored(table)) = self.relation(&path.to_name())? else {
            return Err(
                error!(Catalog, "{path} is no table that can have an index").at(path.span())
            );
        };
        let indexes = table.rows.indexes();
        let (id, hints) = (TableId(self.ir.tables.len() as u32), &mut self.ir.hints);
        match indexes.iter().find(|known| index.is(&known.name)) {
            Some(found) if found.is_copy => hints.copies.push((id, found.name.clone())),
            Some(found) => {
                hints.scans.push((id, found.columns.clone()));
                let rows = self.scan(found.rows.clone(), None);
                return Ok(Input { rel: rows.rel, scope: Scope::new(&table.name, rows.columns) });
            }
            None if index.is("primary") => hints.scans.push((id, Vec::new())),
            None if table.definition.indexes.iter().any(|known| index.is(&known.name)) => {
                let error = error!(Catalog, "index \"{}\" is behind its table", index.text);
                let hint = "commit this transaction's changes, or CALL refresh_indexes()";
                return Err(error.at(index.span).with_hint(hint));
            }
            None => {
                let error = error!(Catalog, "table {path} has no index \"{}\"", index.text);
                return Err(error
                    .at(index.span)
                    .suggest(&index.text, indexes.iter().map(|it| &it.name)));
            }
        }
        Ok(self.scan_stored(&table, &table.name).0)
    }

    pub(super) fn hint_method(&mut self, sides: [Range<Mark>; 2], method: JoinMethod, span: Span) {
        self.hint_join(sides.map(extent), ColumnSet::new(), Some(method), span);
    }

    /// LEADING joins the first table to the second, those to the third, and so on.
    pub(super) fn hint_order(&mut self, scope: &Scope, tables: &[Ident]) -> Result<()> {
        check_unique(tables, "table")?;
        let mut joined: Option<Extent> = None;
        for name in tables {
            let column = scope.of_table(std::slice::from_ref(name)).next().map(|it| it.id.index());
            let holds = |bound: &&Range<Mark>| {
                column.is_some_and(|id| (bound.start.columns..bound.end.columns).contains(&id))
            };
            let Some(bound) = self.bound_tables.iter().rfind(holds) else {
                let error = error!(Binder, "table \"{}\" of LEADING is not in FROM", name.text);
                let known = scope.columns.iter().filter_map(|column| column.table.last());
                return Err(error.at(name.span).suggest(&name.text, known));
            };
            let mut next = extent(bound.clone());
            if let Some(earlier) = joined {
                let sides = [earlier.clone(), next.clone()];
                next.add(&earlier);
                let all: ColumnSet = scope.columns.iter().map(|column| column.id).collect();
                self.hint_join(sides, all.minus(&next.columns), None, name.span);
            }
            joined = Some(next);
        }
        Ok(())
    }

    fn hint_join(
        &mut self,
        sides: [Extent; 2],
        later: ColumnSet,
        method: Option<JoinMethod>,
        span: Span,
    ) {
        let span = self.views.is_empty().then_some(span);
        self.ir.hints.joins.push(JoinHint { sides, later, method, span });
    }
}
