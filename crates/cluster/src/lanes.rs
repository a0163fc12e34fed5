//! Frames as Arrow batches, which the library's shuffle then carries to the right worker.
//!
//! That shuffle routes by its own hash of a column. Our stages have routed their rows already, so
//! each frame is one row, whose `lane` is a number that the hash sends where the frame must go.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{AsArray, LargeBinaryArray, RecordBatch, UInt32Array};
use datafusion::arrow::buffer::{Buffer, OffsetBuffer};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt32Type};
use datafusion::error::Result;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::Partitioning;
use datafusion::physical_plan::metrics::Time;
use datafusion::physical_plan::repartition::BatchPartitioner;

pub static SCHEMA: LazyLock<SchemaRef> = LazyLock::new(|| {
    let fields = [("lane", DataType::UInt32), ("frame", DataType::LargeBinary)];
    Arc::new(Schema::new(fields.map(|(name, ty)| Field::new(name, ty, false)).to_vec()))
});

pub fn by_lane(receivers: usize) -> Partitioning {
    Partitioning::Hash(vec![Arc::new(Column::new("lane", 0))], receivers)
}

/// A lane for each receiver.
pub struct Lanes(Vec<u32>);

impl Lanes {
    /// Finds them by having the shuffle's own partitioner route one number after another.
    pub fn new(receivers: usize) -> Result<Lanes> {
        let mut partitioner = BatchPartitioner::try_new(by_lane(receivers), Time::new(), 0, 1)?;
        let (mut lanes, mut tried) = (vec![None; receivers], 0);
        while lanes.contains(&None) {
            partitioner.partition(batch(tried, Buffer::default())?, |receiver, routed| {
                lanes[receiver]
                    .get_or_insert(routed.column(0).as_primitive::<UInt32Type>().value(0));
                Ok(())
            })?;
            tried += 1;
        }
        Ok(Lanes(lanes.into_iter().flatten().collect()))
    }

    pub fn wrap(&self, receiver: usize, frame: Buffer) -> Result<RecordBatch> {
        batch(self.0[receiver], frame)
    }
}

fn batch(lane: u32, frame: Buffer) -> Result<RecordBatch> {
    let frames = LargeBinaryArray::try_new(OffsetBuffer::from_lengths([frame.len()]), frame, None)?;
    let lanes = UInt32Array::from(vec![lane]);
    Ok(RecordBatch::try_new(SCHEMA.clone(), vec![Arc::new(lanes), Arc::new(frames)])?)
}

pub fn unwrap(batch: &RecordBatch) -> Vec<Buffer> {
    let frames = batch.column(1).as_binary::<i64>();
    let frame = |ends: &[i64]| {
        frames.values().slice_with_length(ends[0] as usize, (ends[1] - ends[0]) as usize)
    };
    frames.value_offsets().windows(2).map(frame).collect()
}
