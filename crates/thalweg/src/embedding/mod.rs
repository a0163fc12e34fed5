//! What a program that embeds the engine may add to a connection, ask of it, and forbid it.

mod batches;
mod confinement;
mod description;
mod extensions;
mod function;
mod source;
pub mod values;

pub use batches::Batches;
pub use confinement::check_confined;
pub use description::Description;
pub use extensions::Extensions;
pub use function::ScalarFunction;
pub use source::{BatchStream, TableSource};
