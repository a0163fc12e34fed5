//! `CALL dbgen(sf = 1)`, which makes the TPC-H tables, so that a newcomer needs no data.

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::error::ArrowError;
use thalweg_plan::{
    ColumnDefinition, DataType, Result, TableCall, TableDefinition, Value, bail, error,
};
use thalweg_sql::{IfExists, ObjectKind};
use thalweg_vector::Batch;
use thalweg_vector::arrow::{field_type, from_arrow};
use tpchgen::generators::*;
use tpchgen::text::TextPool;
use tpchgen_arrow::*;

use super::create::{make_room, put_table};
use super::target::Target;
use crate::scope::Scope;
use crate::storage::SEGMENT_ROWS;
use crate::table_functions::converted;

/// Below this scale there would be no supplier, and above it the generator is not defined.
const SCALES: std::ops::RangeInclusive<f64> = 0.0001..=100_000.0;

struct Generator {
    table: &'static str,
    /// About how many rows there are at scale 1, or zero if the table does not grow.
    rows: f64,
    /// Reads one of several parts, counting from one, at a scale.
    open: fn(f64, i32, i32) -> Box<dyn RecordBatchReader>,
}

macro_rules! generators {
    ($($table:literal, $rows:literal, $reader:ident, $generator:ident;)*) => {
        [$(Generator {
            table: $table,
            rows: $rows,
            open: |scale, part, parts| Box::new($reader::new($generator::new(scale, part, parts))),
        }),*]
    };
}

const GENERATORS: [Generator; 8] = generators! {
    "region", 0.0, RegionArrow, RegionGenerator;
    "nation", 0.0, NationArrow, NationGenerator;
    "supplier", 1e4, SupplierArrow, SupplierGenerator;
    "customer", 1.5e5, CustomerArrow, CustomerGenerator;
    "part", 2e5, PartArrow, PartGenerator;
    "partsupp", 8e5, PartSuppArrow, PartSuppGenerator;
    "orders", 1.5e6, OrderArrow, OrderGenerator;
    "lineitem", 6e6, LineItemArrow, LineItemGenerator;
};

pub fn run(scope: &mut Scope, call: &TableCall) -> Result<()> {
    let (scale, if_exists) = options(call)?;
    // All generators draw on one text, which takes a second to compose.
    scope.workspace.wait_for(|| _ = TextPool::get_or_init_default())?;
    for generator in &GENERATORS {
        let name = scope.snapshot.place_for(ObjectKind::Table, &[generator.table.into()], false)?;
        make_room(scope, ObjectKind::Table, &name, if_exists)?;
        let fill = |scope: &Scope, target: &mut Target| generator.generate(scope, scale, target);
        put_table(scope, name, generator.definition()?, fill)?;
    }
    Ok(())
}

fn options(call: &TableCall) -> Result<(f64, IfExists)> {
    if !call.arguments.is_empty() {
        bail!(Binder, "dbgen takes named arguments only, as in dbgen(sf = 1)");
    }
    let (mut scale, mut if_exists) = (1.0, IfExists::Fail);
    for (name, constant) in &call.options {
        match name.as_str() {
            "sf" => match converted(constant, &DataType::Double)? {
                Value::Float(factor) if factor == 0.0 || SCALES.contains(&factor) => scale = factor,
                _ => bail!(
                    InvalidInput,
                    "sf must be 0, or from {} to {}",
                    SCALES.start(),
                    SCALES.end()
                ),
            },
            "overwrite" => {
                let overwrites = converted(constant, &DataType::Boolean)? == Value::TRUE;
                if_exists = if overwrites { IfExists::Replace } else { IfExists::Fail };
            }
            _ => bail!(Binder, "dbgen has no option \"{name}\", only sf and overwrite"),
        }
    }
    Ok((scale, if_exists))
}

impl Generator {
    fn definition(&self) -> Result<TableDefinition> {
        let schema = (self.open)(1.0, 1, 1).schema();
        let columns = schema.fields().iter();
        let columns = columns.map(|it| Ok(ColumnDefinition::new(it.name(), field_type(it)?)));
        Ok(TableDefinition { columns: columns.collect::<Result<_>>()?, ..Default::default() })
    }

    fn generate(&self, scope: &Scope, scale: f64, target: &mut Target) -> Result<()> {
        const PARTS_PER_THREAD: usize = 4;
        let parts = (self.rows * scale / SEGMENT_ROWS as f64) as i32 + i32::from(scale > 0.0);
        let numbers: Vec<i32> = (1..=parts).collect();
        let read = |part| (self.open)(scale, part, parts).map(convert).collect::<Result<Vec<_>>>();
        for round in numbers.chunks(PARTS_PER_THREAD * scope.workspace.threads()) {
            let batches = scope.workspace.map(round.to_vec(), read)?;
            batches.into_iter().flatten().try_for_each(|batch| target.add(batch))?;
        }
        Ok(())
    }
}

fn convert(batch: Result<RecordBatch, ArrowError>) -> Result<Batch> {
    let batch = batch.map_err(|cause| error!(Internal, "the generator failed: {cause}"))?;
    let columns = batch.columns().iter().map(|array| from_arrow(array));
    Ok(Batch::new(columns.collect::<Result<_>>()?, batch.num_rows()))
}
