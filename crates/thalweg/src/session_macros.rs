//! Functions that tell of the session. Each is a macro whose body is its present answer.

use thalweg_plan::Macro;

use crate::scope::Scope;
use crate::settings::{SETTINGS, Setting};

pub const VERSION: &str = concat!("v", env!("CARGO_PKG_VERSION"));

pub fn find(scope: &Scope, name: &[String]) -> Option<Macro> {
    let constant = |text: &str| format!("() AS {}::VARCHAR", literal(text));
    let [name] = name else { return None };
    let sql = match name.to_ascii_lowercase().as_str() {
        "current_database" | "current_catalog" => constant(&scope.snapshot.current_schema.database),
        "current_schema" => constant(&scope.snapshot.current_schema.schema),
        "version" => constant(VERSION),
        "current_setting" => current_setting(scope),
        _ => return None,
    };
    Some(Macro { sql })
}

/// The settings are a struct's fields, so that each has a type of its own.
fn current_setting(scope: &Scope) -> String {
    let fields = SETTINGS.iter().map(|Setting { name, ty, get, .. }| {
        format!("{}: {}::{ty}", literal(name), literal(&get(scope.settings, scope.engine)))
    });
    format!("(name) AS struct_extract({{{}}}, name)", fields.collect::<Vec<_>>().join(", "))
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
