//! Reads and writes SQLite, MySQL and Postgres databases for Thalweg.
