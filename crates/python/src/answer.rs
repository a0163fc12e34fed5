//! The result of a statement, as it is read.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList, PyTuple};
use thalweg::vector::Batch;
use thalweg::{Field, Interrupter, ResultKind, Rows};

use crate::errors::raised;
use crate::export::{Exporter, Flavor};
use crate::objects::Objects;
use crate::signals::interruptibly;

#[pyclass(module = "thalweg._native")]
pub struct Answer {
    kind: ResultKind,
    columns: Arc<[Field]>,
    unread: Unread,
    objects: Objects,
    interrupter: Interrupter,
    threads: usize,
}

/// The rows that have not been fetched.
#[derive(Default)]
pub struct Unread {
    ready: VecDeque<Batch>,
    /// The lock is never taken. It only makes the rows shareable, as a class must be.
    coming: Option<Mutex<Rows>>,
}

impl Unread {
    fn pull(&mut self) -> thalweg::Result<()> {
        let Some(rows) = &mut self.coming else { return Ok(()) };
        match rows.get_mut().next_vectors().transpose()? {
            Some(batch) => self.ready.push_back(batch),
            None => self.coming = None,
        }
        Ok(())
    }

    fn fill(&mut self, batches: usize) -> thalweg::Result<()> {
        while self.ready.len() < batches && self.coming.is_some() {
            self.pull()?;
        }
        Ok(())
    }

    /// The next batches, up to the one that makes `rows` rows. Empty at the end.
    pub fn take(&mut self, rows: usize) -> thalweg::Result<Vec<Batch>> {
        let (mut taken, mut count) = (Vec::new(), 0);
        while count < rows {
            self.fill(1)?;
            let Some(batch) = self.ready.pop_front() else { break };
            count += batch.rows;
            taken.push(batch);
        }
        Ok(taken)
    }

    pub fn is_empty(&self) -> bool {
        self.ready.is_empty() && self.coming.is_none()
    }
}

impl Answer {
    /// Reads ahead, so that a short result is complete, and its error raised, at once.
    pub fn started(
        rows: Rows,
        interrupter: Interrupter,
        threads: usize,
    ) -> thalweg::Result<Answer> {
        let columns = rows.columns().to_vec();
        let mut answer = Answer::stored(rows.kind(), columns, Vec::new(), interrupter, threads);
        answer.unread.coming = Some(Mutex::new(rows));
        answer.unread.fill(2).map(|()| answer)
    }

    pub fn stored(
        kind: ResultKind,
        columns: Vec<Field>,
        batches: Vec<Batch>,
        interrupter: Interrupter,
        threads: usize,
    ) -> Answer {
        let unread = Unread { ready: batches.into(), coming: None };
        let (columns, objects) = (columns.into(), Objects::default());
        Answer { kind, columns, unread, objects, interrupter, threads }
    }

    fn fill(&mut self, py: Python, batches: usize) -> PyResult<()> {
        if self.unread.ready.len() >= batches || self.unread.coming.is_none() {
            return py.check_signals();
        }
        interruptibly(py, &self.interrupter, || self.unread.fill(batches))?
            .map_err(|error| raised(py, error))
    }

    fn next_rows(&mut self, py: Python, most: usize) -> PyResult<Option<Batch>> {
        if most == 0 {
            return Ok(None);
        }
        self.fill(py, 1)?;
        Ok(self.unread.ready.pop_front().map(|batch| {
            if batch.rows <= most {
                return batch;
            }
            self.unread.ready.push_front(batch.slice(most..batch.rows));
            batch.slice(0..most)
        }))
    }
}

#[pymethods]
impl Answer {
    #[getter]
    fn columns(&self) -> Vec<(String, String)> {
        described(&self.columns)
    }

    #[getter]
    fn is_plan(&self) -> bool {
        self.kind == ResultKind::Plan
    }

    /// How many rows the statement changed, or -1 if it is of another kind.
    #[getter]
    fn changed(&self) -> i128 {
        if let ResultKind::Changed(count) = self.kind { count.into() } else { -1 }
    }

    /// The next rows as tuples.
    fn fetch<'py>(&mut self, py: Python<'py>, most: usize) -> PyResult<Bound<'py, PyList>> {
        let rows = PyList::empty(py);
        while let Some(batch) = self.next_rows(py, most - rows.len())? {
            let columns =
                batch.columns.iter().zip(&*self.columns).map(|(vector, field)| {
                    Ok(self.objects.column(py, vector, &field.ty)?.into_iter())
                });
            let mut columns: Vec<_> = columns.collect::<PyResult<_>>()?;
            for _ in 0..batch.rows {
                rows.append(PyTuple::new(py, columns.iter_mut().map(Iterator::next))?)?;
            }
        }
        Ok(rows)
    }

    /// The next rows as SQL's text.
    fn fetch_text(&mut self, py: Python, most: usize) -> PyResult<Vec<Vec<String>>> {
        let mut rows = Vec::new();
        while let Some(batch) = self.next_rows(py, most - rows.len())? {
            rows.extend((0..batch.rows).map(|row| {
                let values = batch.row(row).into_iter().zip(&*self.columns);
                values.map(|(value, field)| value.display(&field.ty).to_string()).collect()
            }));
        }
        Ok(rows)
    }

    fn discard(&mut self, py: Python) -> PyResult<()> {
        while self.next_rows(py, usize::MAX)?.is_some() {}
        Ok(())
    }

    /// Reads all remaining rows into memory, and gives another answer that has them too.
    fn copy(&mut self, py: Python) -> PyResult<Answer> {
        self.fill(py, usize::MAX)?;
        let (columns, batches) = (self.columns.to_vec(), self.unread.ready.clone().into());
        Ok(Answer::stored(self.kind, columns, batches, self.interrupter.clone(), self.threads))
    }

    /// The remaining rows as a stream of Arrow's C interface, which is complete on return.
    fn export<'py>(&mut self, py: Python<'py>, flavor: &str) -> PyResult<Bound<'py, PyCapsule>> {
        let exporter = Exporter::new(&self.columns, Flavor::named(flavor));
        let (unread, threads) = (std::mem::take(&mut self.unread), self.threads);
        let batches = interruptibly(py, &self.interrupter, || exporter.all(unread, threads))?;
        exporter.capsule(py, batches.map_err(|error| raised(py, error))?.into_iter().map(Ok))
    }

    /// The same, but the query runs as the stream is read.
    fn stream<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let exporter = Exporter::new(&self.columns, Flavor::Arrow);
        exporter.capsule(py, exporter.clone().streaming(std::mem::take(&mut self.unread)))
    }
}

pub fn described(columns: &[Field]) -> Vec<(String, String)> {
    columns.iter().map(|column| (column.name.clone(), column.ty.to_string())).collect()
}
