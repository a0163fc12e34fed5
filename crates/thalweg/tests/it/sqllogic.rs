//! Runs every `tests/sql/**/*.slt`, once with the optimizer and once without.
//!
//! - `THALWEG_SLT=text` runs only the files whose path holds that text.
//! - A row is a line. NULL is `NULL`, and the empty string `(empty)`.
//! - `onlyif optimized` keeps a record, such as a plan, to the run with the optimizer.
//! - Most files in `tables/` also run in a lake. `skipif lake` leaves a record out there.
//! - `connection NAME` sends the next record through another connection to the same database.
//! - After `control substitution on`, `$__TEST_DIR__` is a scratch folder. The current folder is
//!   the crate's.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use sqllogictest::{DB, DBOutput, DefaultColumnType, Runner};
use thalweg::{Connection, Database, Error, ResultKind};

use crate::text_of;

const IN_A_LAKE: &str = "lake";

#[test]
fn with_the_optimizer() {
    run_all("optimized", "");
}

#[test]
fn without_the_optimizer() {
    run_all("unoptimized", "all");
}

#[test]
fn in_a_lake() {
    run_all(IN_A_LAKE, "");
}

fn run_all(label: &str, disabled: &str) {
    let filter = std::env::var("THALWEG_SLT").unwrap_or_default();
    let mut files = files_under(Path::new("tests/sql"));
    files.retain(|file| file.to_string_lossy().contains(&filter));
    assert!(!files.is_empty(), "no test file matches '{filter}'");
    if label == IN_A_LAKE {
        // The other two are about the database in memory, and its finer conflicts.
        let is_shared =
            |file: &Path| !file.ends_with("schemas.slt") && !file.ends_with("transactions.slt");
        files.retain(|file| file.starts_with("tests/sql/tables") && is_shared(file));
    }

    let (files, failures) = (Mutex::new(files), Mutex::new(Vec::new()));
    let next_file = || files.lock().unwrap().pop();
    std::thread::scope(|threads| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            threads.spawn(|| {
                while let Some(file) = next_file() {
                    let failure = run_file(&file, label, disabled).err();
                    failures.lock().unwrap().extend(failure);
                }
            });
        }
    });
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "{} files failed\n\n{}", failures.len(), failures.join("\n"));
}

fn run_file(file: &Path, label: &str, disabled: &str) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    let database = match label {
        IN_A_LAKE => Database::open(folder.path().join("test.lake")).unwrap(),
        _ => Database::new(),
    };
    let mut runner = Runner::new(|| {
        let mut connection = database.connect();
        let outcome = connection.set("disabled_optimizers", disabled);
        std::future::ready(outcome.map(|()| Session(connection)))
    });
    runner.add_label(label);
    runner.run_file(file).map_err(|failure| failure.display(false).to_string())
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|extension| extension == "slt") => vec![path.into()],
        Err(_) => Vec::new(),
    }
}

struct Session(Connection);

impl DB for Session {
    type Error = Error;
    type ColumnType = DefaultColumnType;

    fn run(&mut self, sql: &str) -> Result<DBOutput<DefaultColumnType>, Error> {
        let rows = self.0.query(sql)?;
        let types = vec![DefaultColumnType::Any; rows.columns().len()];
        Ok(match rows.kind() {
            ResultKind::Nothing => DBOutput::StatementComplete(0),
            ResultKind::Changed(count) => DBOutput::StatementComplete(count),
            ResultKind::Rows | ResultKind::Plan => {
                let mut rows = text_of(rows)?;
                let empty = rows.iter_mut().flatten().filter(|cell| cell.is_empty());
                empty.for_each(|cell| cell.push_str("(empty)"));
                DBOutput::Rows { types, rows }
            }
        })
    }
}
