"""Times queries on SQLite, MariaDB and Postgres beside DuckDB's scanners and each database."""
