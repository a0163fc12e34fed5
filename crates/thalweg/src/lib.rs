//! An embeddable analytical query engine.
