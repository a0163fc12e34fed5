//! Sends a statement's new rows to a remote table.

use std::sync::Arc;

use thalweg_exec::MemoryBudget;
use thalweg_plan::{ColumnDefinition, Error, Result, error};
use thalweg_remote::{Inserter, Session, TableName};
use thalweg_vector::Batch;

use crate::attached::{Intent, RowEditor};

pub struct RemoteEditor {
    pub session: Arc<Session>,
    pub name: TableName,
    pub columns: Vec<ColumnDefinition>,
    pub memory: Arc<MemoryBudget>,
    /// Of any change but adding rows.
    pub refusal: Error,
    /// With the positions of the columns that are sent.
    pub inserting: Option<(Inserter, Vec<usize>)>,
}

impl RowEditor for RemoteEditor {
    fn announce(&mut self, intent: &Intent) -> Result<()> {
        if !intent.only_adds {
            return Err(self.refusal.clone());
        }
        if intent.needs_defaults {
            let error =
                error!(NotImplemented, "only the source knows the defaults of \"{}\"", self.name);
            return Err(
                error.with_hint("leave a column out to give it its default, and do not return it")
            );
        }
        // A new table's columns can have other types than those that were asked for.
        let sent: Vec<_> =
            (0..self.columns.len()).filter(|it| !intent.omitted.contains(it)).collect();
        let (query, row) = (intent.query, &intent.query.output[intent.row.clone()]);
        let columns = sent
            .iter()
            .map(|&at| (self.columns[at].name.clone(), query.ir.scalars[row[at].1].ty.clone()));
        let mut inserter = self.session.inserter(&self.name, columns.collect(), &self.memory)?;
        if self.session.is_read_by(query) {
            inserter.hold_back();
        }
        self.inserting = Some((inserter, sent));
        Ok(())
    }

    fn checks_nulls(&self) -> bool {
        true
    }

    fn add(&mut self, rows: Batch) -> Result<()> {
        let (inserter, sent) =
            self.inserting.as_mut().ok_or_else(|| error!(Internal, "rows came unannounced"))?;
        inserter.add(&rows.project(sent))
    }

    fn replace(&mut self, _ordinals: &[i64], _rows: Batch) -> Result<()> {
        Err(self.refusal.clone())
    }

    fn delete(&mut self, _ordinals: &[i64]) -> Result<()> {
        Err(self.refusal.clone())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.inserting.map_or(Ok(()), |(inserter, _)| inserter.finish())
    }
}
