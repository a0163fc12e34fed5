//! Rows as JSON objects, each on a line.

use std::sync::Arc;

use thalweg_functions::{ScalarKernel, scalar_kernel};
use thalweg_plan::{Argument, DataType, Field, Result};
use thalweg_vector::{Batch, Data, Vector};

use super::text::Lines;
use crate::options::Options;

pub(super) struct JsonLines {
    /// Takes a struct of all the columns.
    to_json: Arc<dyn ScalarKernel>,
    is_array: bool,
}

impl JsonLines {
    pub fn new(columns: Vec<Field>, options: &mut Options) -> Result<JsonLines> {
        let row = Argument::of_type(DataType::Struct(columns.into()));
        Ok(JsonLines {
            to_json: scalar_kernel("to_json", &[row], &DataType::Json)?,
            is_array: options.is_on("array")?,
        })
    }
}

impl Lines for JsonLines {
    const EXTENSION: &str = "json";

    fn opening(&self) -> Vec<u8> {
        if self.is_array { b"[".to_vec() } else { Vec::new() }
    }

    fn append(&self, batch: &Batch, is_first: bool, out: &mut Vec<u8>) -> Result<()> {
        let rows = Vector::new(Data::Struct(batch.columns.clone().into()), batch.rows);
        let objects = self.to_json.call(&Batch::new(vec![rows], batch.rows))?;
        for (row, object) in objects.strings().iter().enumerate() {
            if self.is_array {
                out.extend_from_slice(if is_first && row == 0 { b"\n\t" } else { b",\n\t" });
            }
            out.extend_from_slice(object);
            out.extend((!self.is_array).then_some(b'\n'));
        }
        Ok(())
    }

    fn closing(&self) -> &[u8] {
        if self.is_array { b"\n]\n" } else { b"" }
    }
}
