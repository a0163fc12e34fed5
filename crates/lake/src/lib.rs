//! Reads and writes DuckLake tables for Thalweg.

pub mod data;
pub mod model;
