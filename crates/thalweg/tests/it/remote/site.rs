//! An empty database of each kind, which a test fills through that database's own client.

use mysql_async::prelude::Queryable;
use tempfile::TempDir;
use thalweg::{Connection, Database};
use thalweg_exec::Interrupt;
use thalweg_net::{ConnectionOptions, postgres, wait};

use crate::{lines, text_of};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Sqlite,
    MySql,
    Postgres,
}

pub const KINDS: [Kind; 3] = [Kind::Sqlite, Kind::MySql, Kind::Postgres];
pub const SERVERS: [Kind; 2] = [Kind::MySql, Kind::Postgres];

pub struct Site {
    pub kind: Kind,
    /// A path or a connection string.
    pub location: String,
    /// Of its schema, on a server.
    pub name: String,
    client: Client,
    _folder: TempDir,
}

pub enum Client {
    Sqlite(rusqlite::Connection),
    MySql(mysql_async::Conn),
    Postgres(tokio_postgres::Client),
}

pub fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: see scripts/servers"))
}

fn run<T>(future: impl Future<Output = T>) -> T {
    wait(&Interrupt::default(), async { Ok(future.await) }).unwrap()
}

impl Client {
    fn connect(kind: Kind, location: &str) -> Client {
        match kind {
            Kind::Sqlite => Client::Sqlite(rusqlite::Connection::open(location).unwrap()),
            Kind::Postgres => {
                Client::Postgres(run(postgres::Server::parse(location).unwrap().connect()).unwrap())
            }
            Kind::MySql => {
                let mut given = ConnectionOptions::parse(location).unwrap();
                let mut take = |name| given.take(&[name], None);
                let options = mysql_async::OptsBuilder::default()
                    .ip_or_hostname(take("host").unwrap())
                    .tcp_port(take("port").unwrap().parse().unwrap())
                    .user(take("user"))
                    .pass(take("password"))
                    .db_name(take("database"))
                    .prefer_socket(false)
                    .init(vec!["SET sql_mode = '', NAMES utf8mb4, time_zone = '+00:00'"]);
                Client::MySql(run(mysql_async::Conn::new(options)).unwrap())
            }
        }
    }

    pub fn try_execute(&mut self, script: &str) -> Result<(), String> {
        match self {
            Client::Sqlite(client) => client.execute_batch(script).map_err(|it| it.to_string()),
            Client::Postgres(client) => {
                run(client.batch_execute(script)).map_err(|it| format!("{it:?}"))
            }
            Client::MySql(client) => run(client.query_drop(script)).map_err(|it| it.to_string()),
        }
    }

    #[track_caller]
    pub fn execute(&mut self, script: &str) {
        if let Err(error) = self.try_execute(script) {
            panic!("{script}\n{error}");
        }
    }
}

impl Site {
    #[track_caller]
    pub fn new(kind: Kind, setup: &str) -> Site {
        let (folder, name) = (TempDir::new().unwrap(), format!("test_{:x}", fastrand::u64(..)));
        let (server, location, start) = match kind {
            Kind::Sqlite => {
                let path = folder.path().join("shop.sqlite").display().to_string();
                (path.clone(), path, "PRAGMA synchronous = off; PRAGMA user_version = 1".into())
            }
            Kind::MySql => {
                let server = variable("THALWEG_TEST_MYSQL");
                (
                    server.clone(),
                    format!("{server} database={name}"),
                    format!("CREATE DATABASE {name}; USE {name}"),
                )
            }
            Kind::Postgres => {
                let server = variable("THALWEG_TEST_POSTGRES");
                let location =
                    format!("{server} options=-csearch_path={name} application_name={name}");
                (server, location, format!("CREATE SCHEMA {name}; SET search_path = {name}"))
            }
        };
        let mut site =
            Site { kind, location, name, client: Client::connect(kind, &server), _folder: folder };
        site.execute(&start);
        if !setup.is_empty() {
            site.execute(setup);
        }
        site
    }

    /// With a table `numbers` whose `n` counts from 0 to 99,999.
    pub fn with_numbers(kind: Kind, setup: &str) -> Site {
        let digits = (0..10).map(|digit| format!("({digit})")).collect::<Vec<_>>().join(", ");
        let numbers = format!(
            "CREATE TABLE digits (d INTEGER); INSERT INTO digits VALUES {digits};
             CREATE VIEW numbers AS SELECT a.d + 10 * b.d + 100 * c.d + 1000 * d.d + 10000 * e.d AS n
             FROM digits a, digits b, digits c, digits d, digits e"
        );
        Site::new(kind, &format!("{numbers}; {setup}"))
    }

    #[track_caller]
    pub fn execute(&mut self, script: &str) {
        self.client.execute(script);
    }

    /// Another user of the database.
    pub fn client(&self) -> Client {
        Client::connect(self.kind, &self.location)
    }

    pub fn statement(&self, name: &str, options: &str) -> String {
        format!("ATTACH '{}' AS {name} (TYPE {:?}{options})", self.location, self.kind)
    }

    /// A connection whose current database this is, under the name `db`.
    #[track_caller]
    pub fn attach(&self, options: &str) -> Attached {
        let mut connection = Database::new().connect();
        connection.execute(&format!("{}; USE db", self.statement("db", options))).unwrap();
        Attached(connection, self.kind)
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let name = &self.name;
        // A test that has failed may still hold locks.
        let _ = match self.kind {
            _ if std::thread::panicking() => Ok(()),
            Kind::Sqlite => Ok(()),
            Kind::MySql => self.client.try_execute(&format!("DROP DATABASE {name}")),
            Kind::Postgres => self.client.try_execute(&format!("DROP SCHEMA {name} CASCADE")),
        };
    }
}

pub struct Attached(pub Connection, Kind);

impl Attached {
    #[track_caller]
    pub fn execute(&mut self, script: &str) {
        if let Err(error) = self.0.execute(script) {
            panic!("{:?}: {script}\n{error}", self.1);
        }
    }

    /// The query gives these rows in this order, with pushdown and without, and under any costs.
    #[track_caller]
    pub fn check(&mut self, sql: &str, expected: &[&str]) {
        for (disabled, seed) in [("source_pushdown", 0), ("", 1), ("", 2), ("", 3), ("", 0)] {
            self.execute(&format!(
                "SET disabled_optimizers = '{disabled}'; SET cost_seed = {seed}"
            ));
            assert_eq!(
                lines(&mut self.0, sql),
                expected,
                "{:?} without '{disabled}', seed {seed}: {sql}",
                self.1
            );
        }
    }

    /// The statement fails with a message that has all of `parts`.
    #[track_caller]
    pub fn fails(&mut self, sql: &str, parts: &[&str]) {
        let error = self.0.query(sql).and_then(text_of).expect_err(sql).to_string();
        assert!(parts.iter().all(|part| error.contains(part)), "{:?}: {sql}\n{error}", self.1);
    }

    /// The scans of remote tables in a JSON plan.
    #[track_caller]
    pub fn scans(&mut self, explain: &str, sql: &str) -> Vec<serde_json::Value> {
        let plan = lines(&mut self.0, &format!("{explain} (FORMAT JSON) {sql}")).concat();
        let plan: serde_json::Value =
            serde_json::from_str(&plan[plan.find('{').unwrap()..]).unwrap();
        let (mut pending, mut scans) = (vec![&plan["plan"]], Vec::new());
        while let Some(node) = pending.pop() {
            scans.extend(node.get("remote_sql").map(|_| node.clone()));
            pending.extend(node["inputs"].as_array().into_iter().flatten());
        }
        scans
    }

    /// What the query sends, a line for each scan.
    #[track_caller]
    pub fn sent(&mut self, sql: &str) -> String {
        let scans = self.scans("EXPLAIN", sql);
        scans.iter().map(|scan| scan["remote_sql"].as_str().unwrap()).collect::<Vec<_>>().join("\n")
    }

    /// How many rows cross from the source, and in how many splits.
    #[track_caller]
    pub fn transferred(&mut self, sql: &str) -> (u64, usize) {
        let scans = self.scans("EXPLAIN ANALYZE", sql);
        let splits: Vec<_> =
            scans.iter().flat_map(|scan| scan["splits"].as_array().unwrap()).collect();
        (splits.iter().map(|split| split["rows"].as_u64().unwrap()).sum(), splits.len())
    }
}
