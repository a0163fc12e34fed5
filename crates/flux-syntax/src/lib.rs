//! Parses, checks and formats Flux.
