//! Temporary files, and the limit on their size.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use thalweg_plan::{Error, Result, error};
use thalweg_vector::{Batch, Buffer, Vector};

use super::codec::{ALIGNMENT, Decoder, encode};
use crate::profile::Meter;
use crate::{MemoryBudget, format_bytes};

/// Where the operators of one database may spill, and how much.
#[derive(Debug)]
pub struct SpillSpace {
    directory: Mutex<Option<PathBuf>>,
    limit: AtomicUsize,
    used: AtomicUsize,
    /// An operator that holds more spills, however much memory is free.
    pub(super) threshold: AtomicUsize,
}

impl SpillSpace {
    pub(crate) fn new() -> SpillSpace {
        let (limit, threshold) = (usize::MAX.into(), usize::MAX.into());
        SpillSpace {
            directory: Some(std::env::temp_dir()).into(),
            limit,
            used: 0.into(),
            threshold,
        }
    }

    /// `None` if spilling is off.
    pub fn directory(&self) -> Option<PathBuf> {
        self.directory.lock().clone()
    }

    pub fn set_directory(&self, directory: Option<PathBuf>) {
        *self.directory.lock() = directory;
    }

    pub fn limit(&self) -> usize {
        self.limit.load(Relaxed)
    }

    pub fn set_limit(&self, bytes: usize) {
        self.limit.store(bytes, Relaxed);
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub fn threshold(&self) -> usize {
        self.threshold.load(Relaxed)
    }

    pub fn set_threshold(&self, bytes: usize) {
        self.threshold.store(bytes, Relaxed);
    }
}

/// One operator's file, which any thread may add to. It is made at the first write. It never has a
/// name, so only this process can read it, and the system frees it however the process ends.
pub struct SpillFile {
    file: OnceLock<File>,
    length: AtomicUsize,
    budget: Arc<MemoryBudget>,
    owner: &'static str,
    meter: Meter,
}

/// A batch in a file, which it keeps alive.
#[derive(Clone)]
pub struct Block {
    file: Arc<SpillFile>,
    pub rows: usize,
    /// Where each column starts in the file, and the last ends.
    bounds: Arc<[usize]>,
}

impl SpillFile {
    /// `owner` names the operator in errors.
    pub fn new(budget: &Arc<MemoryBudget>, owner: &'static str) -> Arc<SpillFile> {
        SpillFile::metered(budget, owner, Meter::default())
    }

    pub(crate) fn metered(
        budget: &Arc<MemoryBudget>,
        owner: &'static str,
        meter: Meter,
    ) -> Arc<SpillFile> {
        Arc::new(SpillFile {
            file: OnceLock::new(),
            length: 0.into(),
            budget: budget.clone(),
            owner,
            meter,
        })
    }

    pub fn write(self: &Arc<Self>, batch: &Batch) -> Result<Block> {
        let mut bytes = Vec::with_capacity(batch.used_bytes());
        let mut ends = Vec::with_capacity(batch.columns.len());
        for column in &batch.columns {
            encode(column, &mut bytes);
            ends.push(bytes.len());
        }
        let start = self.length.fetch_add(bytes.len(), Relaxed);
        let space = self.budget.spill_space();
        if space.used.fetch_add(bytes.len(), Relaxed) + bytes.len() > space.limit() {
            let cause = format!("temporary files are limited to {}", format_bytes(space.limit()));
            return Err(self
                .exhausted(cause)
                .with_hint("raise it with SET max_temp_directory_size"));
        }
        self.open()?.write_all_at(&bytes, start as u64).map_err(|cause| self.failure(cause))?;
        self.meter.count("spilled_bytes", bytes.len() as u64);
        self.meter.count("spilled_rows", batch.rows as u64);
        let bounds = [0].into_iter().chain(ends).map(|end| start + end).collect();
        Ok(Block { file: self.clone(), rows: batch.rows, bounds })
    }

    fn open(&self) -> Result<&File> {
        if let Some(file) = self.file.get() {
            return Ok(file);
        }
        let directory = self.budget.spill_space().directory();
        let directory = directory.ok_or_else(|| self.exhausted("spilling is off".into()))?;
        let file =
            std::fs::create_dir_all(&directory).and_then(|()| tempfile::tempfile_in(directory));
        let file = file.map_err(|cause| self.failure(cause))?;
        Ok(self.file.get_or_init(|| file))
    }

    fn failure(&self, cause: io::Error) -> Error {
        let directory = self.budget.spill_space().directory().unwrap_or_default();
        let error = self.exhausted(format!("'{}': {cause}", directory.display()));
        error.with_hint("name another folder with SET temp_directory")
    }

    fn exhausted(&self, cause: String) -> Error {
        let (owner, limit) = (self.owner, format_bytes(self.budget.limit()));
        error!(
            OutOfMemory,
            "{owner} outgrew the memory limit of {limit}, and cannot spill: {cause}"
        )
    }
}

impl Drop for SpillFile {
    fn drop(&mut self) {
        self.budget.spill_space().used.fetch_sub(*self.length.get_mut(), Relaxed);
    }
}

impl Block {
    /// About what it takes in memory too.
    pub fn bytes(&self) -> usize {
        self.bounds[self.width()] - self.bounds[0]
    }

    pub fn width(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn read(&self) -> Result<Batch> {
        Ok(Batch::new(self.read_columns(0..self.width())?, self.rows))
    }

    pub fn read_column(&self, column: usize) -> Result<Vector> {
        Ok(self.read_columns(column..column + 1)?.remove(0))
    }

    fn read_columns(&self, columns: Range<usize>) -> Result<Vec<Vector>> {
        let (start, end) = (self.bounds[columns.start], self.bounds[columns.end]);
        let mut aligned = vec![0_i128; (end - start) / ALIGNMENT];
        let read =
            self.file.open()?.read_exact_at(bytemuck::cast_slice_mut(&mut aligned), start as u64);
        read.map_err(|cause| {
            error!(Io, "{} cannot read what it spilled: {cause}", self.file.owner)
        })?;
        let mut decoder = Decoder::new(Buffer::from_vec(aligned));
        Ok(columns.map(|_| decoder.vector()).collect())
    }
}
