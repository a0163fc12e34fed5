//! As much of `pg_catalog` as tools read to list and describe tables.
//!
//! Its tables are views of the engine's own listings, so they show what the transaction sees.

mod adapt;
mod functions;

use std::sync::{Arc, LazyLock};

pub use adapt::adapt;
pub use functions::Oids;
use thalweg::{Connection, Result};

use super::values::{TYPES, type_size};
use super::variables::{VERSION, Variables};
use super::words::Words;

/// The name and the text of each definition in `catalog.sql`, and whether it is a view.
static DEFINITIONS: LazyLock<Vec<(&str, &str, bool)>> = LazyLock::new(|| {
    let script = include_str!("catalog.sql");
    let definitions = thalweg::split(script).map(|span| {
        let mut words = Words::new(&script[span.start..span.end]);
        let is_view = !words.eat("CREATE MACRO") && words.eat("CREATE VIEW");
        let name = words.advance();
        words.eat("AS");
        (name, words.rest(), is_view)
    });
    definitions.collect()
});

pub fn install(connection: &mut Connection, oids: &Arc<Oids>, user: &str, id: i32) -> Result<()> {
    for &(name, text, is_view) in &*DEFINITIONS {
        match is_view {
            true => connection.register_view(name, text),
            false => connection.register_macro(name, text),
        }
    }
    connection.register_view("pg_base_types", &base_types());
    let variables: Vec<_> =
        Variables::defaults().map(|(name, value)| format!("('{name}', '{value}')")).collect();
    let variables = format!("FROM (VALUES {}) AS variables (name, value)", variables.join(", "));
    connection.register_view("pg_own_variables", &variables);
    let version = format!("PostgreSQL {VERSION} (Thalweg {})", env!("CARGO_PKG_VERSION"));
    connection.register_macro("version", &format!("() AS {}", literal(&version)));
    connection.register_macro("pg_backend_pid", &format!("() AS {id}"));
    for name in ["current_user", "session_user", "current_role", "user"] {
        connection.register_macro(name, &format!("() AS {}", literal(user)));
    }
    functions::all(oids).into_iter().try_for_each(|function| connection.register_function(function))
}

pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn base_types() -> String {
    let rows = TYPES.map(|(ty, array, _, category)| {
        format!(
            "({}, '{}', {}, {}, '{category}')",
            ty.oid(),
            ty.name(),
            array.oid(),
            type_size(&ty)
        )
    });
    format!("FROM (VALUES {}) AS types (oid, name, array_oid, size, category)", rows.join(", "))
}
