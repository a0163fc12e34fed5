//! Parses SQL and binds it to Thalweg's plans.
