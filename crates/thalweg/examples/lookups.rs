//! Runs a prepared statement once for each integer on standard input, and prints the number of rows
//! and the seconds that all runs took. `benchmarks/run lookups` holds that against DuckDB.

use std::error::Error;
use std::time::Instant;

use thalweg::{Constant, DataType, Database, Value};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [setup, lookup] = &arguments[..] else {
        return Err("usage: lookups SETUP_SCRIPT STATEMENT < KEYS".into());
    };
    let keys = std::io::read_to_string(std::io::stdin())?;
    let keys = keys.lines().map(str::parse).collect::<Result<Vec<i64>, _>>()?;

    let mut connection = Database::new().connect();
    connection.execute(setup)?;
    let statement = thalweg::parse(lookup)?;
    let (start, mut rows) = (Instant::now(), 0);
    for key in keys {
        let key = Constant { value: Value::Int(key.into()), ty: DataType::BigInt };
        for batch in connection.query_with(&statement, &[key])? {
            rows += batch?.num_rows();
        }
    }
    println!("{rows} {}", start.elapsed().as_secs_f64());
    Ok(())
}
