//! A table's rows within a transaction: those of its snapshot, and its own changes on top.

mod editor;
mod edits;
mod estimates;
pub(crate) mod keys;
pub(crate) mod reading;
mod stored;
mod version;
pub(crate) mod writing;

pub use self::editor::Editor;
pub(crate) use self::edits::{Edits, is_provisional, retyped_columns, row_ids};
pub(crate) use self::estimates::Estimates;
pub(crate) use self::stored::NoStats;
pub use self::version::TableVersion;
