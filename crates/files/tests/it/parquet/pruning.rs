//! Statistics rule out only what they promise to.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int32Array, StringArray, UInt32Array};
use thalweg_plan::{Bounds, Value};
use thalweg_vector::Mask;

use crate::harness::*;

fn bounds_of(column: ArrayRef) -> Bounds {
    let harness = Harness::new();
    harness.write_column("t.parquet", column);
    harness.open("t.parquet").unwrap().bounds(0)
}

#[test]
fn files_row_groups_and_pages_are_skipped() {
    let harness = Harness::new();
    harness.write_numbers("a.parquet", 0..3000);
    harness.write_numbers("b.parquet", 3000..6000);
    let source = harness.open("*.parquet").unwrap();
    let scanned =
        scan(&source, &harness.query(), Equals(Some(Value::Int(4250))), Mask::clone).unwrap();
    assert_eq!(scanned.values(0), ints(4200..4300));
    assert_eq!(scanned.pieces[0].first_row, 4000);
    let counters = ["files_read", "files_total", "row_groups_read", "pages_read", "pages_skipped"];
    assert_eq!(counters.map(|name| scanned.counter(name)), [1, 2, 1, 1, 9]);
}

#[test]
fn floats_have_no_upper_bound_because_writers_leave_out_nan() {
    let bounds = bounds_of(Arc::new(Float64Array::from(vec![1.0, f64::NAN, 2.0])));
    assert_eq!((bounds.min, bounds.max), (Some(Value::Float(1.0)), None));
}

#[test]
fn unsigned_and_truncated_bounds_hold() {
    let bounds = bounds_of(Arc::new(UInt32Array::from(vec![1, u32::MAX])));
    assert_eq!((bounds.min, bounds.max), (Some(Value::Int(1)), Some(Value::Int(u32::MAX.into()))));
    let long = "\u{e9}".repeat(100);
    let bounds = bounds_of(Arc::new(StringArray::from(vec![long.clone()])));
    assert!(bounds.min.unwrap().compare(&Value::text(&long)).is_lt());
    assert!(bounds.max.unwrap().compare(&Value::text(&long)).is_gt());
}

#[test]
fn a_row_group_of_nulls_leaves_the_bounds_of_the_others() {
    let values = (0..2000).map(|row| (row >= 1000).then_some(row));
    let bounds = bounds_of(Arc::new(values.collect::<Int32Array>()));
    let (min, max) = (Some(Value::Int(1000)), Some(Value::Int(1999)));
    assert_eq!(bounds, Bounds { min, max, never_null: false, always_null: false });
}
