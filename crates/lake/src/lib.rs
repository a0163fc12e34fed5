//! Reads and writes DuckLake tables for Thalweg.

pub mod model;
