//! The language server for Flux.
