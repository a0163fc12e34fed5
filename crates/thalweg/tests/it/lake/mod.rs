//! Lakes, through SQL. What needs DuckDB or several processes is in the top folder `tests/lake`.

mod conflicts;
mod history;
mod indexes;
mod locality;
mod maintenance;
mod opening;
mod partitioning;
mod relay;
mod s3;
mod tables;

use std::path::{Path, PathBuf};

use tempfile::TempDir;
use thalweg::{Connection, Database};

use crate::{lines, text_of};

/// A new lake, which is attached as `lake`.
struct TestLake {
    folder: TempDir,
    attach: String,
}

/// Runs a test on a catalog in SQLite, and on one in the Postgres that `scripts/servers` starts.
fn on_each_catalog(test: impl Fn(&TestLake)) {
    test(&TestLake::in_sqlite());
    let server = std::env::var("THALWEG_TEST_POSTGRES").expect("run the tests with scripts/test");
    let (folder, schema) = (TempDir::new().unwrap(), fastrand::u64(..));
    let options =
        format!("DATA_PATH '{}/data', METADATA_SCHEMA 'lake {schema}'", folder.path().display());
    test(&TestLake {
        attach: format!("ATTACH 'ducklake:postgres:{server}' AS lake ({options})"),
        folder,
    });
}

impl TestLake {
    fn in_sqlite() -> TestLake {
        let folder = TempDir::new().unwrap();
        let path = folder.path().display();
        let attach =
            format!("ATTACH 'ducklake:sqlite:{path}/catalog' AS lake (DATA_PATH '{path}/data')");
        TestLake { folder, attach }
    }

    /// As another process would: with no cache in common with any other connection.
    fn connect(&self) -> Client {
        let mut client = Client(Database::new().connect());
        client.run(&format!("{}; USE lake", self.attach));
        client
    }

    /// Changes a SQLite catalog as another program might.
    fn tamper(&self, sql: &str) {
        let catalog = rusqlite::Connection::open(self.folder.path().join("catalog")).unwrap();
        catalog.execute_batch(sql).unwrap();
    }

    fn files(&self) -> Vec<PathBuf> {
        files_under(&self.folder.path().join("data"))
    }
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.exists().then(|| path.into())),
    }
}

struct Client(Connection);

impl Client {
    #[track_caller]
    fn run(&mut self, script: &str) {
        if let Err(error) = self.0.execute(script) {
            panic!("{script}\n{error}");
        }
    }

    /// `expected` has spaces between values, and `; ` between rows.
    #[track_caller]
    fn gives(&mut self, sql: &str, expected: &str) {
        assert_eq!(lines(&mut self.0, sql).join("; "), expected, "{sql}");
    }

    #[track_caller]
    fn refuses(&mut self, sql: &str, expected: &str) {
        let error = self.0.query(sql).and_then(text_of).expect_err(sql).to_string();
        assert!(error.contains(expected), "{sql}\n{error}");
    }
}
