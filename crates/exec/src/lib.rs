//! Thalweg's vectorized, morsel-driven executor.
