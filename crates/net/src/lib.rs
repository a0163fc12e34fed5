//! Thalweg's network runtime, TLS and Postgres connections.
