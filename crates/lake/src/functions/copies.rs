//! What a lake tells of its indexes, and of where its files are.

use std::sync::Arc;

use itertools::Itertools;
use thalweg_plan::DataType::{self, BigInt, Boolean, Varchar};
use thalweg_plan::{Placement, Result, Value};

use super::{Call, Listing, int, optional};
use crate::indexes::stamp;
use crate::maintenance::refresh;
use crate::model::ColumnId;
use crate::objects::Table;

/// As of the transaction's snapshot.
pub fn indexes(Call { transaction, arguments, .. }: Call) -> Result<Listing> {
    arguments.expect_none()?;
    let fields = [
        ("schema_name", Varchar),
        ("table_name", Varchar),
        ("index_name", Varchar),
        ("columns", DataType::list(Varchar)),
        ("stored_columns", DataType::list(Varchar)),
        ("locality", Varchar),
        ("location", Varchar),
        ("is_current", Boolean),
        ("file_count", BigInt),
        ("file_size_bytes", BigInt),
    ];
    let (lake, snapshot, mut rows) = (&transaction.lake, transaction.snapshot.id, Vec::new());
    for (stored, index, base) in transaction.base.indexes() {
        let others = stored.columns.iter().map(|it| it.id).filter(|id| !index.columns.contains(id));
        let files = match stored.fault {
            None => lake.version_at(stored, snapshot)?.base()?.files,
            Some(_) => Arc::default(),
        };
        let [locality, location] = placement(&stored.places.table);
        rows.push(vec![
            Value::text(transaction.base.schema_name(base.schema)),
            Value::text(&base.name),
            Value::text(&index.name),
            names(base, index.columns.iter().copied()),
            names(base, others),
            locality,
            location,
            stamp::current_since(lake, stored, base, snapshot)?.is_some().into(),
            int(files.len()),
            int(files.iter().map(|file| file.data.bytes).sum::<u64>()),
        ]);
    }
    Ok(Listing::new(&fields, &rows))
}

pub fn places(Call { transaction, arguments, .. }: Call) -> Result<Listing> {
    arguments.expect_none()?;
    let titles = [
        "schema_name",
        "table_name",
        "partition_column",
        "partition_value",
        "locality",
        "location",
    ];
    let (objects, mut rows) = (transaction.objects(), Vec::new());
    for table in objects.own_tables() {
        let names = [objects.schema_name(table.schema), &table.name].map(Value::text);
        if table.places.table != Placement::default() {
            rows.push(
                [names.clone(), [Value::Null, Value::Null], placement(&table.places.table)]
                    .concat(),
            );
        }
        for (value, own) in &table.places.partitions {
            let column =
                optional(table.position(value.column), |at| Value::text(&table.columns[at].name));
            let partition = [column, optional(value.text.as_deref(), Value::text)];
            rows.push([names.clone(), partition, placement(own)].concat());
        }
    }
    Ok(Listing::new(&titles.map(|title| (title, Varchar)), &rows))
}

pub fn refresh_indexes(Call { transaction, arguments, host }: Call) -> Result<Listing> {
    arguments.expect(0..=1, "at most a table's name")?;
    let schema = arguments.schema("schema")?;
    let table = arguments.text_at(0).map(|name| transaction.table(&schema, &name)).transpose()?;
    let refreshed =
        refresh::run(&transaction.lake, table.map(|it| it.id), arguments.flag("dry_run")?, host)?;
    let row = |(table, index): &(Arc<Table>, String)| {
        [transaction.objects.schema_name(table.schema), &table.name, index]
            .map(Value::text)
            .to_vec()
    };
    let fields = ["schema_name", "table_name", "index_name"].map(|title| (title, Varchar));
    Ok(Listing::new(&fields, &refreshed.iter().map(row).collect_vec()))
}

fn names(table: &Table, columns: impl Iterator<Item = ColumnId>) -> Value {
    let positions = columns.filter_map(|id| table.position(id));
    Value::List(positions.map(|at| Value::text(&table.columns[at].name)).collect())
}

fn placement(Placement { locality, location }: &Placement) -> [Value; 2] {
    let locality = (!locality.is_unknown()).then(|| locality.to_string());
    [&locality, location].map(|text| optional(text.as_deref(), Value::text))
}
