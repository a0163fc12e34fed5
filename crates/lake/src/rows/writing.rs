//! Sets up the writing of a table's data files.

use std::sync::Arc;

use itertools::Itertools;
use thalweg_plan::{Result, SortOrder};
use thalweg_vector::Batch;

use crate::catalog::options::Options;
use crate::catalog::sql::quoted;
use crate::data::{Order, TableWriter, WriteSpec};
use crate::model::{Column, Partition, PartitionSpec, SortKey};
use crate::objects::Table;
use crate::objects::evolve::evolve;
use crate::{Host, Lake};

/// The order of the rows in new files.
#[derive(Clone, Debug, Default)]
pub struct Clustering {
    pub keys: Vec<SortKey>,
    /// Whether the keys count equally, along a Z-order curve, rather than one after another.
    pub is_zorder: bool,
}

impl Clustering {
    pub fn of(table: &Table) -> Clustering {
        let ascending = |at: usize| SortKey {
            expression: quoted(&table.columns[at].name),
            descending: false,
            nulls_first: false,
        };
        let keys = match &table.index {
            Some(index) => {
                table.positions(&index.columns).into_iter().flatten().map(ascending).collect()
            }
            None => table.sort.as_ref().map_or_else(Vec::new, |spec| spec.keys.clone()),
        };
        Clustering { keys, is_zorder: false }
    }
}

/// What new files of a table are to be like.
#[derive(Clone)]
pub struct Shape<'a> {
    pub table: &'a Table,
    /// Rows that stay visible to old snapshots keep the columns that they had.
    pub columns: Arc<[Column]>,
    pub partition: Option<Arc<PartitionSpec>>,
    pub clustering: Clustering,
    /// Whether rows come with their ids, and then whether also with their snapshots.
    pub row_ids: bool,
    pub snapshots: bool,
}

impl<'a> Shape<'a> {
    /// As the table's definition has it.
    pub fn of(table: &'a Table) -> Shape<'a> {
        let (columns, partition) = (table.columns.clone(), table.partition.clone());
        Shape {
            table,
            columns,
            partition,
            clustering: Clustering::of(table),
            row_ids: false,
            snapshots: false,
        }
    }

    pub fn writer(self, lake: &Lake, options: &Options, host: &dyn Host) -> Result<TableWriter> {
        let order = self.order(host)?;
        let Shape { table, columns, partition, row_ids, snapshots, .. } = self;
        let (options, table) = (options.for_writing(table)?, table.clone());
        let folder = Arc::new(move |partition: Option<&Partition>| table.folder_for(partition));
        let spec = WriteSpec { folder, columns, partition, order, options, row_ids, snapshots };
        TableWriter::new(&lake.store, spec, host.executor().clone(), host.query())
    }

    fn order(&self, host: &dyn Host) -> Result<Option<Order>> {
        let Clustering { keys, is_zorder } = &self.clustering;
        if keys.is_empty() {
            return Ok(None);
        }
        let (written, present) = (self.columns.clone(), self.table.columns.clone());
        let fields = present.iter().map(Column::field).collect_vec();
        let compiled =
            host.compile(&fields, &keys.iter().map(|key| &*key.expression).collect_vec());
        let compiled =
            compiled.map_err(|it| it.within(format_args!("the order of {}", self.table.name)))?;
        // The keys name the columns as they are now.
        let evaluate = move |rows: &Batch| {
            let own = Batch::new(rows.columns[..written.len()].to_vec(), rows.rows);
            compiled(&evolve(&own, &written, &present)?)
        };
        let directions = keys
            .iter()
            .map(|&SortKey { descending, nulls_first, .. }| SortOrder { descending, nulls_first })
            .collect();
        Ok(Some(Order { keys: Arc::new(evaluate), directions, zorder: *is_zorder }))
    }
}
