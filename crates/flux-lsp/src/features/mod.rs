//! The answers to requests.

pub mod completion;
pub mod diagnostics;
pub mod help;
pub mod navigation;
pub mod outline;
pub mod rename;
pub mod tokens;
