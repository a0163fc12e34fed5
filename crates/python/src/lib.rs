//! The native half of Python's package `thalweg`. What users call is in `python/thalweg`.
//!
//! Start at [`Session`], which runs a [`Statement`] and returns an [`Answer`].
//!
//! # Invariants
//!
//! - The engine runs only while the GIL is released, and never calls Python.
//! - No lock is waited for while the GIL is held.
//! - Values reach Python from the engine's own vectors, with no Arrow in between unless asked for.

mod answer;
mod errors;
mod export;
mod flux;
mod import;
mod objects;
mod parameters;
mod session;
mod signals;

use std::ffi::OsString;

use pyo3::prelude::*;

use crate::answer::Answer;
use crate::session::{Session, Statement};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the `thalweg` command, and returns its exit status.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| thalweg_cli::main(arguments))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    signals::note_main_thread(module.py())?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Answer>()?;
    module.add_class::<Session>()?;
    module.add_class::<Statement>()?;
    module.add_class::<import::Table>()?;
    module.add_function(wrap_pyfunction!(session::parse, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
