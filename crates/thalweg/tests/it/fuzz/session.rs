//! A fresh database to run generated statements in.

use std::io::{BufRead, BufReader, PipeReader, Write};
use std::process::{Child, Command, Stdio};

use thalweg::{Connection, Database};

use super::Table;
use crate::text_of;

pub enum Session {
    Linked(Box<Connection>),
    /// The command that `THALWEG_FUZZ_BINARY` names, so that a long run needs no release build of
    /// the tests.
    Command(Child, BufReader<PipeReader>),
}

impl Session {
    pub fn new() -> Session {
        let Some(binary) = std::env::var_os("THALWEG_FUZZ_BINARY") else {
            return Session::Linked(Box::new(Database::new().connect()));
        };
        let (replies, output) = std::io::pipe().unwrap();
        let child = Command::new(binary)
            .args(["--keep-going", "--timer", "--format=csv", "--no-header", "--null=NULL"])
            .stdin(Stdio::piped())
            .stdout(output.try_clone().unwrap())
            .stderr(output)
            .spawn();
        Session::Command(child.unwrap(), BufReader::new(replies))
    }

    /// The rows as text, or an error's message. No value may hold a comma or a line break.
    pub fn run(&mut self, sql: &str) -> Result<Table, String> {
        let (child, replies) = match self {
            Session::Linked(connection) => {
                return connection.query(sql).and_then(text_of).map_err(|error| error.to_string());
            }
            Session::Command(child, replies) => (child, replies),
        };
        let input = child.stdin.as_mut().unwrap();
        input.write_all(format!("{sql};\n").as_bytes()).map_err(|error| error.to_string())?;
        let mut lines = Vec::new();
        loop {
            match replies.lines().next().transpose().unwrap() {
                Some(line) if line.starts_with("time: ") => break,
                Some(line) => lines.push(line),
                None => return Err(format!("the command ended: {}", lines.join("\n"))),
            }
        }
        if lines.iter().any(|line| line.to_lowercase().contains("error")) {
            return Err(lines.join("\n"));
        }
        let row =
            |line: &String| line.split(',').map(|cell| cell.trim_matches('"').into()).collect();
        Ok(lines.iter().map(row).collect())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Session::Command(child, _) = self {
            // Waiting closes its input, which ends it.
            child.wait().unwrap();
        }
    }
}
