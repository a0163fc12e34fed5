//! Serves a Thalweg database over the Postgres protocol and InfluxDB's HTTP API.
