//! The engine's errors as exceptions.

use pyo3::prelude::*;
use thalweg::Error;

/// The exception for an error that `text` caused. Its class is chosen in `errors.py`.
pub fn exception(py: Python, error: &Error, text: &str) -> PyErr {
    let place = error.span().and_then(|span| {
        Some((text.get(..span.start)?, text.get(span.start..span.end)?, text.get(span.end..)?))
    });
    let arguments = (format!("{:?}", error.kind()), error.to_string(), place);
    let made = py.import("thalweg.errors").and_then(|it| it.call_method1("from_engine", arguments));
    made.map_or_else(|failure| failure, PyErr::from_value)
}

/// The same for an error that has no place.
pub fn raised(py: Python, error: Error) -> PyErr {
    exception(py, &error, "")
}
