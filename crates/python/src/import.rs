//! Data frames as tables, through Arrow's C interface.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use thalweg::arrow::array::RecordBatchReader;
use thalweg::arrow::ffi_stream::{ArrowArrayStreamReader, FFI_ArrowArrayStream};
use thalweg::{Batches, TableSource};

use crate::errors::raised;
use crate::export::failed;

/// All batches of a stream, which stay in their owner's buffers.
#[pyclass(frozen, module = "thalweg._native")]
pub struct Table(Arc<Batches>);

#[pymethods]
impl Table {
    #[new]
    #[allow(unsafe_code, reason = "a capsule holds a bare pointer")]
    fn new(py: Python, capsule: &Bound<PyCapsule>) -> PyResult<Table> {
        let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
        // SAFETY: a capsule of this name holds such a stream, which its consumer may move out.
        let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) };
        let batches = py.detach(|| {
            let reader = ArrowArrayStreamReader::try_new(stream)?;
            Ok(Batches::new(reader.schema(), reader.collect::<Result<Vec<_>, _>>()?))
        });
        batches.map(|batches| Table(Arc::new(batches))).map_err(|cause| raised(py, failed(cause)))
    }
}

impl Table {
    pub fn source(&self) -> Arc<dyn TableSource> {
        self.0.clone()
    }
}
