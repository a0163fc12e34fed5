//! Compiles Thalweg's rule language to Rust.
