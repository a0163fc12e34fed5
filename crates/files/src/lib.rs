//! Reads and writes data files for Thalweg.
