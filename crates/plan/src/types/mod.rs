//! Types, single values, and how both are written.

mod ascii;
pub mod calendar;
mod data_type;
mod portable;
mod text;
mod value;

pub use data_type::*;
pub use text::*;
pub use value::*;
