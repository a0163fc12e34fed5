//! Evaluates Flux and lowers it to Thalweg's plans.
