//! One connection to a MySQL or MariaDB server.

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Value as Sent};
use thalweg_exec::Interrupt;
use thalweg_net::wait;
use thalweg_plan::{DataType, Field, Result, bail, error};
use thalweg_vector::Batch;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::MySql;
use super::catalog::SORTED_BYTES;
use super::server::{Server, to_error};
use super::values::{decode, encode, result_type};
use crate::driver::{Connection, GRACE, Snapshot, within_patience};
use crate::rows::Rows;
use crate::sql::{Sql, Statement};

/// One INSERT stays under the protocol's 65,535 values, and under the least usual packet size.
const MOST_VALUES: usize = 16_000;
const MOST_BYTES: usize = 2 << 20;

pub struct MySqlConnection {
    server: Server,
    /// `None` once it is in an unknown state.
    inner: Option<Conn>,
}

impl MySqlConnection {
    pub fn open(
        MySql { server, options }: &MySql,
        interrupt: &Interrupt,
    ) -> Result<MySqlConnection> {
        let inner = Some(wait(interrupt, server.connect())?);
        let mut connection = MySqlConnection { server: server.clone(), inner };
        let lock_seconds = options.lock_timeout.as_secs().max(1);
        // The server's own defaults could change what a statement means, or cut its result short.
        let settings = format!(
            "SET NAMES utf8mb4, time_zone = '+00:00', \
             sql_auto_is_null = 0, \
             sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION,NO_AUTO_VALUE_ON_ZERO', \
             sql_select_limit = {}, max_sort_length = {SORTED_BYTES}, net_write_timeout = 86400, \
             lock_wait_timeout = {lock_seconds}, innodb_lock_wait_timeout = {lock_seconds}; \
             SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ {}",
            u64::MAX,
            if options.writable { "WRITE" } else { "ONLY" },
        );
        connection
            .execute(&settings, interrupt)
            .map_err(|error| error.within(&server.description))?;
        Ok(connection)
    }

    /// Runs `work`. An interrupt stops the statement at the server, and `work` then gets to read the
    /// server's answer, since the driver cannot go on from the middle of one.
    fn run<T>(
        &mut self,
        interrupt: &Interrupt,
        work: impl AsyncFnOnce(&mut Conn) -> Result<T>,
    ) -> Result<T> {
        let Some(inner) = &mut self.inner else { bail!(Io, "the connection was lost") };
        let (id, server) = (inner.id(), &self.server);
        let mut work = Box::pin(work(&mut *inner));
        let outcome = wait(interrupt, async { Ok(work.as_mut().await) });
        let is_in_step = outcome.is_ok() || within_patience(stop(server, id, work.as_mut()));
        drop(work);
        let outcome = outcome.flatten();
        // An error of our own leaves the rest of a result unread. Any further statement skips that.
        if !is_in_step
            || outcome.is_err() && !within_patience(stop(server, id, inner.query_drop("DO 0")))
        {
            self.inner = None;
        }
        outcome
    }
}

/// Has the server end the statement for which `answer` waits.
///
/// A task of its own sees to that. While rows come faster than `answer` skips them, it never
/// yields, and no timer beside it would be looked at.
async fn stop(server: &Server, id: u32, answer: impl Future) -> Result<()> {
    let (server, (unanswered, answered)) = (server.clone(), oneshot::channel::<()>());
    let killing = tokio::spawn(async move {
        if timeout(GRACE, answered).await.is_err() {
            let mut other = server.connect().await?;
            other.query_drop(format!("KILL QUERY {id}")).await.map_err(to_error)?;
            other.disconnect().await.map_err(to_error)?;
        }
        Ok(())
    });
    let answering = async {
        answer.await;
        drop(unanswered);
        Ok(())
    };
    // A KILL that is under way must end before the next statement begins.
    let killing = async { killing.await.map_err(|cause| error!(Internal, "{cause}"))? };
    tokio::try_join!(answering, killing).map(drop)
}

impl Connection for MySqlConnection {
    /// Sharing a snapshot would take a lock on every table.
    fn begin(&mut self, interrupt: &Interrupt) -> Result<Option<Snapshot>> {
        self.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT", interrupt).map(|()| None)
    }

    fn join(&mut self, _snapshot: &Snapshot, _interrupt: &Interrupt) -> Result<()> {
        bail!(Transaction, "MySQL cannot share a snapshot")
    }

    fn end(&mut self) -> bool {
        let Some(inner) = &mut self.inner else { return false };
        within_patience(async { inner.query_drop("ROLLBACK").await.map_err(to_error) })
    }

    fn read(&mut self, query: &Statement, rows: &mut Rows, interrupt: &Interrupt) -> Result<()> {
        let values =
            query.values.iter().map(|it| encode(&it.value, &it.ty)).collect::<Result<Vec<_>>>()?;
        self.run(interrupt, async |inner| {
            let mut found = inner.exec_iter(query.text.as_str(), values).await.map_err(to_error)?;
            while let Some(row) = found.next().await.map_err(to_error)? {
                rows.push(|position, column| match row.as_ref(position) {
                    Some(sent) => decode(sent, column),
                    None => bail!(Io, "the query's columns have changed"),
                })?;
            }
            Ok(())
        })
    }

    fn execute(&mut self, text: &str, interrupt: &Interrupt) -> Result<()> {
        self.run(interrupt, async |inner| inner.query_drop(text).await.map_err(to_error))
    }

    fn describe(&mut self, query: &str, interrupt: &Interrupt) -> Result<(Vec<Field>, Sql)> {
        let fields = self.run(interrupt, async |inner| {
            let prepared = inner.prep(query).await.map_err(to_error)?;
            let field =
                |column: &mysql_async::Column| Field::new(column.name_str(), result_type(column));
            let fields: Vec<_> = prepared.columns().iter().map(field).collect();
            // The driver would otherwise remember these columns, whatever becomes of the tables.
            inner.close(prepared).await.map(|()| fields).map_err(to_error)
        })?;
        if fields.is_empty() {
            bail!(InvalidInput, "the statement is not a query");
        }
        Ok((fields, Sql::users(query)))
    }

    fn insert(
        &mut self,
        target: &str,
        types: &[DataType],
        rows: &Batch,
        interrupt: &Interrupt,
    ) -> Result<()> {
        let tuple = format!("({})", vec!["?"; types.len()].join(", "));
        let (mut values, mut bytes) = (Vec::new(), 0);
        for row in 0..rows.rows {
            for (column, ty) in rows.columns.iter().zip(types) {
                let value = encode(&column.value(row), ty)?;
                bytes += if let Sent::Bytes(own) = &value { own.len() } else { size_of::<i64>() };
                values.push(value);
            }
            if values.len() >= MOST_VALUES || bytes >= MOST_BYTES || row + 1 == rows.rows {
                let tuples = vec![tuple.as_str(); values.len() / types.len()].join(", ");
                let (text, values) =
                    (format!("INSERT INTO {target} VALUES {tuples}"), std::mem::take(&mut values));
                self.run(interrupt, async |inner| {
                    inner.exec_drop(text, values).await.map_err(to_error)
                })?;
                bytes = 0;
            }
        }
        Ok(())
    }
}

impl Drop for MySqlConnection {
    /// The driver says goodbye to the server only if it is dropped within a runtime.
    fn drop(&mut self) {
        let _entered = thalweg_net::runtime().map(|runtime| runtime.enter());
        self.inner = None;
    }
}
