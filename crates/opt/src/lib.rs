//! Thalweg's query optimizer.
