//! The way to the file system: which paths may be used, which files a pattern names, and reading
//! one version of a file.

mod file;
mod listing;
mod policy;

pub(crate) use file::*;
pub(crate) use listing::*;
pub use policy::*;

use std::fmt::Display;

use thalweg_plan::{Error, error};

pub(crate) fn io_error(cause: impl Display) -> Error {
    error!(Io, "{cause}")
}
