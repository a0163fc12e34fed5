//! A catalog in Postgres.
//!
//! Statements go as text, with untyped literals that the server reads as each column's own type.
//! Those that return nothing wait for the next that does, so a commit's writes take one round trip.

use std::fmt::Write;

use thalweg_exec::Interrupt;
use thalweg_net::postgres::{Server, to_error};
use thalweg_plan::{Result, bail};
use tokio_postgres::{Client, SimpleQueryMessage};

use super::{Cell, Dialect, Driver, LOCK_TIMEOUT, Purpose, Sql, cells, quoted};

/// Fixes every setting that shapes the text of a value.
const SETTINGS: &str = "SET TimeZone = 'UTC'; SET DateStyle = ISO; SET IntervalStyle = postgres;
    SET standard_conforming_strings = on; SET extra_float_digits = 3; SET bytea_output = hex;";
/// An advisory lock's number, which spells `DuckLake`.
const CREATION_LOCK: i64 = i64::from_be_bytes(*b"DuckLake");
const MOST_WAITING_BYTES: usize = 4 << 20;
const ROWS_PER_INSERT: usize = 1000;

pub struct Postgres {
    client: Client,
    schema: Option<String>,
    /// Statements that are not sent yet.
    waiting: String,
    is_in_transaction: bool,
}

impl Postgres {
    pub fn open(server: &Server, schema: Option<&str>) -> Result<Postgres> {
        let client = thalweg_net::wait(&Interrupt::default(), server.connect())?;
        let path = quoted(schema.unwrap_or("public"));
        let timeout = LOCK_TIMEOUT.as_millis();
        let waiting = format!("{SETTINGS} SET search_path = {path}; SET lock_timeout = {timeout};");
        let schema = schema.map(String::from);
        let mut postgres = Postgres { client, schema, waiting, is_in_transaction: false };
        postgres.send()?;
        Ok(postgres)
    }

    fn push(&mut self, sql: &str, parameters: &[Cell]) -> Result<()> {
        let mut pieces = sql.splitn(parameters.len() + 1, '?');
        for (parameter, piece) in parameters.iter().zip(&mut pieces) {
            self.waiting.push_str(piece);
            write_literal(&mut self.waiting, parameter)?;
        }
        self.waiting.extend(pieces);
        self.waiting.push(';');
        Ok(())
    }

    /// Sends what waits, and returns any rows.
    fn send(&mut self) -> Result<Vec<Vec<Cell>>> {
        let sql = std::mem::take(&mut self.waiting);
        let reply = async { self.client.simple_query(&sql).await.map_err(to_error) };
        let messages = thalweg_net::wait(&Interrupt::default(), reply)
            .map_err(|error| error.within("the lake's catalog"))?;
        let rows = messages.into_iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => {
                Some((0..row.len()).map(|at| row.get(at).into()).collect())
            }
            _ => None,
        });
        Ok(rows.collect())
    }
}

impl Driver for Postgres {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn query(&mut self, sql: &str, parameters: &[Cell]) -> Result<Vec<Vec<Cell>>> {
        self.push(sql, parameters)?;
        self.send()
    }

    fn execute(&mut self, sql: &str, parameters: &[Cell]) -> Result<()> {
        self.push(sql, parameters)?;
        if !self.is_in_transaction || self.waiting.len() > MOST_WAITING_BYTES {
            self.send()?;
        }
        Ok(())
    }

    fn insert(&mut self, table: &str, rows: Vec<Vec<Cell>>) -> Result<()> {
        for rows in rows.chunks(ROWS_PER_INSERT) {
            let marks = format!("({})", vec!["?"; rows[0].len()].join(","));
            let values = vec![marks; rows.len()].join(",");
            self.execute(
                &format!("INSERT INTO {} VALUES {values}", quoted(table)),
                &rows.concat(),
            )?;
        }
        Ok(())
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ?";
        Ok(!self.query(sql, &cells![name])?.is_empty())
    }

    fn columns(&mut self, table: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT column_name, data_type FROM information_schema.columns
            WHERE table_schema = current_schema() AND table_name = ? ORDER BY ordinal_position";
        (self as &mut Sql).rows(sql, &cells![table])
    }

    fn begin(&mut self, purpose: Purpose) -> Result<()> {
        self.is_in_transaction = true;
        match purpose {
            Purpose::Read => self.push("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", &[]),
            // Every writer adds a snapshot, so this lock holds off DuckDB too, but no reader.
            Purpose::Write => self.push(
                "BEGIN ISOLATION LEVEL READ COMMITTED;
                LOCK TABLE ducklake_snapshot IN SHARE ROW EXCLUSIVE MODE",
                &[],
            ),
            Purpose::Create => {
                self.push("BEGIN ISOLATION LEVEL READ COMMITTED", &[])?;
                self.query("SELECT pg_advisory_xact_lock(?)", &cells![CREATION_LOCK])?;
                let Some(schema) = self.schema.clone() else { return Ok(()) };
                // IF NOT EXISTS would need the right to create a schema even if there is one.
                let found =
                    self.query("SELECT 1 FROM pg_namespace WHERE nspname = ?", &cells![&schema])?;
                match found.is_empty() {
                    true => self.push(&format!("CREATE SCHEMA {}", quoted(&schema)), &[]),
                    false => Ok(()),
                }
            }
        }
    }

    fn commit(&mut self) -> Result<()> {
        self.query("COMMIT", &[])?;
        self.is_in_transaction = false;
        Ok(())
    }

    fn is_in_doubt(&self) -> bool {
        // A server that still answers has reported the commit's own outcome.
        let answer = async { self.client.simple_query("ROLLBACK").await.map_err(to_error) };
        thalweg_net::wait(&Interrupt::default(), answer).is_err()
    }

    fn reset(&mut self) -> bool {
        self.waiting.clear();
        let was_open = std::mem::take(&mut self.is_in_transaction);
        !self.client.is_closed() && (!was_open || self.query("ROLLBACK", &[]).is_ok())
    }
}

fn write_literal(out: &mut String, cell: &Cell) -> Result<()> {
    // Writing to a string cannot fail.
    let _ = match cell {
        Cell::Null => write!(out, "NULL"),
        Cell::Int(int) => write!(out, "{int}"),
        Cell::Bool(truth) => write!(out, "{truth}"),
        Cell::Text(text) if text.contains('\0') => {
            bail!(InvalidInput, "a Postgres catalog cannot hold text with a NUL character")
        }
        Cell::Text(text) => write!(out, "'{}'", text.replace('\'', "''")),
        Cell::Blob(bytes) => write!(out, "'\\x{}'", hex::encode(bytes)),
    };
    Ok(())
}
