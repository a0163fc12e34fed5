//! Functions that tell of the session. Each is a macro whose body is its present answer.

use thalweg_plan::Macro;

use crate::catalog::MEMORY_DATABASE;
use crate::scope::Scope;
use crate::settings::SETTINGS;

pub fn find(scope: &Scope, name: &[String]) -> Option<Macro> {
    let constant = |text: &str| format!("() AS {}::VARCHAR", literal(text));
    let [name] = name else { return None };
    let sql = match name.to_ascii_lowercase().as_str() {
        "current_database" | "current_catalog" => constant(MEMORY_DATABASE),
        "current_schema" => constant(&scope.snapshot.current_schema),
        "version" => constant(concat!("v", env!("CARGO_PKG_VERSION"))),
        "current_setting" => current_setting(scope),
        _ => return None,
    };
    Some(Macro { sql })
}

fn current_setting(scope: &Scope) -> String {
    let arms = SETTINGS.iter().map(|setting| {
        let value = (setting.get)(scope.settings, scope.engine);
        format!("WHEN {} THEN {} ", literal(setting.name), literal(&value))
    });
    let otherwise = "error('there is no setting \"' || name || '\"')";
    format!("(name) AS CASE lower(name) {}ELSE {otherwise} END", arms.collect::<String>())
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
