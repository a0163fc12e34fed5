//! Reads and writes DuckLake tables for Thalweg.
