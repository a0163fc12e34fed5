//! A row group with a NaN gets no bounds. They would leave it out, and DuckDB would then skip the
//! row group for `x > 100`, which a NaN passes.

use arrow::array::{ArrayData, Float32Array, Float64Array};
use arrow::datatypes::DataType as Arrow;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::statistics::Statistics;

pub(super) fn occurs_in(array: &ArrayData) -> bool {
    match array.data_type() {
        Arrow::Float32 => Float32Array::from(array.clone()).iter().flatten().any(f32::is_nan),
        Arrow::Float64 => Float64Array::from(array.clone()).iter().flatten().any(f64::is_nan),
        _ => array.child_data().iter().any(occurs_in),
    }
}

/// Keeps the count of NULLs, and leaves a chunk of any other type as it is.
pub(super) fn drop_bounds(chunk: &mut ColumnCloseResult) -> Result<()> {
    let nulls = chunk.metadata.statistics().and_then(Statistics::null_count_opt);
    let unbounded = match chunk.metadata.statistics() {
        Some(Statistics::Float(_)) => Statistics::float(None, None, None, nulls, false),
        Some(Statistics::Double(_)) => Statistics::double(None, None, None, nulls, false),
        _ => return Ok(()),
    };
    chunk.metadata = chunk.metadata.clone().into_builder().set_statistics(unbounded).build()?;
    Ok(())
}
