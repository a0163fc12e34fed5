//! SQLite, MySQL and Postgres as sources. The servers are those of `scripts/servers`.

mod failures;
mod plans;
mod reading;
pub mod site;
mod snapshots;
mod traps;
mod writing;
