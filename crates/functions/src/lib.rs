//! Thalweg's casts and its scalar and aggregate functions.
