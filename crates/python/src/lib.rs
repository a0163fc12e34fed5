//! Thalweg's Python package.
