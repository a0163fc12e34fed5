//! Parses, checks and formats Flux.

pub mod ast;
mod duration;
