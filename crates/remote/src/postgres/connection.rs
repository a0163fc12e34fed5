//! One connection to a Postgres server.

use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{SinkExt, TryStreamExt};
use thalweg_exec::Interrupt;
use thalweg_net::postgres::{Server, to_error};
use thalweg_net::wait;
use thalweg_plan::{DataType, Field, Result, bail};
use thalweg_vector::Batch;
use tokio::time::timeout;
use tokio_postgres::types::{Kind, Type};
use tokio_postgres::{Client, SimpleQueryMessage};

use super::values::{Parameter, Raw, decode, write_text};
use super::wire::Wire;
use super::{Postgres, catalog};
use crate::driver::{Connection, GRACE, Snapshot, within_patience};
use crate::rows::{Cell, Rows};
use crate::sql::{Sql, Statement, sql};

/// A cancelled statement aborts its transaction, so each read has a savepoint to return to.
const MARK: &str = "SAVEPOINT thalweg";
const UNDO: &str = "ROLLBACK TO SAVEPOINT thalweg";

pub struct PostgresConnection {
    database: Postgres,
    wire: Wire,
    /// Whether the savepoint comes after all that was written.
    is_marked: bool,
}

impl PostgresConnection {
    pub fn open(database: &Postgres, interrupt: &Interrupt) -> Result<PostgresConnection> {
        let wire = wait(interrupt, Wire::connect(&database.server))?;
        Ok(PostgresConnection { database: database.clone(), wire, is_marked: false })
    }

    /// Its settings end with the transaction, so that a pooler can hand the connection to another.
    fn start(&mut self, then: &str, interrupt: &Interrupt) -> Result<Vec<SimpleQueryMessage>> {
        let options = &self.database.options;
        let text = format!(
            "BEGIN ISOLATION LEVEL REPEATABLE READ{}; {then}; SET LOCAL lock_timeout = {}; \
             SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL jit = off; \
             SET LOCAL synchronize_seqscans = off; {MARK}",
            if options.writable { "" } else { " READ ONLY" },
            options.lock_timeout.as_millis().clamp(1, i32::MAX as u128),
        );
        self.is_marked = true;
        wait(
            interrupt,
            self.wire.serve(async |client| client.simple_query(&text).await.map_err(to_error)),
        )
    }

    /// Runs `work`. If that fails or is interrupted, the server stops and the savepoint is restored.
    fn run<T>(
        &mut self,
        interrupt: &Interrupt,
        work: impl AsyncFnOnce(&Client) -> Result<T>,
    ) -> Result<T> {
        let outcome = wait(interrupt, self.wire.serve(work));
        let server = &self.database.server;
        if outcome.is_err()
            && !within_patience(self.wire.serve(async |client| recover(server, client).await))
        {
            self.wire.close();
        }
        outcome
    }

    fn mark(&mut self, interrupt: &Interrupt) -> Result<()> {
        if !self.is_marked {
            // It must not be cut short, or the next read would undo what was written.
            self.execute(&format!("RELEASE {MARK}; {MARK}"), &Interrupt::default())?;
            self.is_marked = true;
        }
        interrupt.check()
    }
}

impl Connection for PostgresConnection {
    fn begin(&mut self, interrupt: &Interrupt) -> Result<Option<Snapshot>> {
        let exported = self.start("SELECT pg_export_snapshot()", interrupt)?;
        Ok(exported.iter().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => Some(Arc::new(row.get(0)?.to_string()) as Snapshot),
            _ => None,
        }))
    }

    fn join(&mut self, snapshot: &Snapshot, interrupt: &Interrupt) -> Result<()> {
        let is_plain =
            |id: &&String| id.chars().all(|letter| letter.is_ascii_hexdigit() || letter == '-');
        let Some(id) = snapshot.downcast_ref::<String>().filter(is_plain) else {
            bail!(Transaction, "the snapshot has no name");
        };
        self.start(&format!("SET TRANSACTION SNAPSHOT '{id}'"), interrupt).map(drop)
    }

    fn end(&mut self) -> bool {
        within_patience(
            self.wire
                .serve(async |client| client.batch_execute("ROLLBACK").await.map_err(to_error)),
        )
    }

    fn read(&mut self, query: &Statement, rows: &mut Rows, interrupt: &Interrupt) -> Result<()> {
        self.mark(interrupt)?;
        self.run(interrupt, async |client| {
            let typed = |value| (Parameter(value), Parameter(value).sent_type());
            let found = client.query_typed_raw(&query.text, query.values.iter().map(typed)).await;
            let mut found = pin!(found.map_err(to_error)?);
            while let Some(row) = found.try_next().await.map_err(to_error)? {
                rows.push(|position, column| {
                    let raw: Option<Raw> = row.try_get(position).map_err(to_error)?;
                    let sent = row.columns()[position].type_();
                    let cell = raw.map_or(Some(Cell::Null), |raw| decode(raw.0, sent, &column.ty));
                    let pushed = cell.and_then(|cell| column.push(cell));
                    pushed.ok_or_else(|| column.mistyped(format_args!("a value of type {sent}")))
                })?;
            }
            Ok(())
        })
    }

    fn execute(&mut self, text: &str, interrupt: &Interrupt) -> Result<()> {
        self.is_marked = false;
        self.run(interrupt, async |client| client.batch_execute(text).await.map_err(to_error))
    }

    /// As a subquery, the user's query cannot be another statement, and its columns can be cast.
    fn describe(&mut self, query: &str, interrupt: &Interrupt) -> Result<(Vec<Field>, Sql)> {
        self.mark(interrupt)?;
        let prepared =
            self.run(interrupt, async |client| client.prepare(query).await.map_err(to_error))?;
        if prepared.columns().is_empty() {
            bail!(InvalidInput, "the statement is not a query");
        }
        let alias = |nth: usize| Sql::name(&format!("c{nth}"));
        let term = |(nth, column): (usize, &tokio_postgres::Column)| {
            let ty = Type::from_oid(column.type_().oid());
            let is_array = matches!(column.type_().kind(), Kind::Array(_));
            catalog::term(column.name(), alias(nth), ty, column.type_modifier(), is_array.into())
        };
        let (fields, reads): (Vec<_>, Vec<_>) =
            prepared.columns().iter().enumerate().map(term).map(|it| (it.field, it.read)).unzip();
        let aliases = Sql::join((0..fields.len()).map(alias), ", ");
        Ok((
            fields,
            sql!(
                "SELECT {} FROM ({}\n) AS q({})",
                Sql::join(reads, ", "),
                Sql::users(query),
                aliases
            ),
        ))
    }

    fn insert(
        &mut self,
        target: &str,
        types: &[DataType],
        rows: &Batch,
        interrupt: &Interrupt,
    ) -> Result<()> {
        self.is_marked = false;
        let lines = Bytes::from(copy_text(types, rows));
        self.run(interrupt, async |client| {
            let copy = format!("COPY {target} FROM STDIN");
            let mut sink = pin!(client.copy_in::<_, Bytes>(&copy).await.map_err(to_error)?);
            sink.send(lines).await.map_err(to_error)?;
            sink.finish().await.map(drop).map_err(to_error)
        })
    }
}

async fn recover(server: &Server, client: &Client) -> Result<()> {
    // An empty statement, which is answered once the server is done with those before it.
    let mut idle = pin!(client.batch_execute(""));
    if timeout(GRACE, &mut idle).await.is_err() {
        server.cancel(&client.cancel_token()).await?;
        let _ = idle.await;
        // The request has no answer. If the statement ended first, it must not hit the next.
        tokio::time::sleep(GRACE).await;
    }
    client.batch_execute(UNDO).await.map_err(to_error)
}

fn copy_text(types: &[DataType], rows: &Batch) -> String {
    let (mut lines, mut text) = (String::new(), String::new());
    for row in 0..rows.rows {
        for (column, ty) in rows.columns.iter().zip(types) {
            if column.is_valid(row) {
                text.clear();
                // Writing to a string cannot fail.
                let _ = write_text(&mut text, &column.value(row), ty);
                text.chars().for_each(|letter| match letter {
                    '\\' => lines.push_str(r"\\"),
                    '\t' => lines.push_str(r"\t"),
                    '\n' => lines.push_str(r"\n"),
                    '\r' => lines.push_str(r"\r"),
                    _ => lines.push(letter),
                });
            } else {
                lines.push_str(r"\N");
            }
            lines.push('\t');
        }
        lines.pop();
        lines.push('\n');
    }
    lines
}
