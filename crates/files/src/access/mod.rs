//! The way to the file system: which paths may be used, which files a pattern names, and reading
//! one version of a file.

mod file;
mod listing;
mod policy;

pub(crate) use file::*;
pub(crate) use listing::*;
pub use policy::*;

use std::fmt::Display;

use thalweg_plan::{Error, ErrorKind, error};

pub(crate) fn io_error(cause: impl Display) -> Error {
    error!(Io, "{cause}")
}

/// Puts a file's name, or a place in it, before an error. An interrupt has no place.
pub(crate) fn blame(place: impl Display, error: Error) -> Error {
    if error.kind() == ErrorKind::Interrupted { error } else { error.within(place) }
}
