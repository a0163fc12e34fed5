//! What the shell shows of the catalog.

use std::collections::HashMap;

use thalweg::{Connection, Constant, Nesting, Result, quoted_name};

/// The rows of a query as text, in which NULL is empty.
pub fn texts(
    connection: &mut Connection,
    query: &str,
    values: &[&str],
) -> Result<Vec<Vec<String>>> {
    let values: Vec<_> = values.iter().map(|value| Constant::text(value)).collect();
    let mut rows = Vec::new();
    for batch in connection.query_with(&thalweg::parse(query)?, &values)?.into_text(Nesting::Json) {
        let batch = batch?;
        let cells = |row| batch.row(row).map(|cell| cell.unwrap_or_default().into()).collect();
        rows.extend((0..batch.len()).map(cells));
    }
    Ok(rows)
}

pub fn tables(connection: &mut Connection, pattern: &str) -> Result<Vec<String>> {
    let listing = "(SELECT table_catalog AS database_name, table_schema AS schema_name, table_name FROM information_schema.tables)";
    Ok(named(connection, listing, "table_name", "1", pattern)?.into_iter().map(|it| it.0).collect())
}

pub fn schema(connection: &mut Connection, pattern: &str) -> Result<Vec<String>> {
    let mut list = |listing, name, columns| named(connection, listing, name, columns, pattern);
    let mut parts = HashMap::<_, Vec<_>>::new();
    for (table, row) in list(
        "duckdb_columns()",
        "table_name",
        "column_index, column_name, data_type, is_nullable, column_default",
    )? {
        let [_, name, ty, is_nullable, default] = &row[..] else { continue };
        let not_null = if is_nullable == "true" { "" } else { " NOT NULL" };
        let default =
            if default.is_empty() { String::new() } else { format!(" DEFAULT {default}") };
        parts
            .entry(table)
            .or_default()
            .push(format!("{} {ty}{not_null}{default}", quoted_name(name)));
    }
    let columns = "constraint_type, expression, constraint_column_names, referenced_table, referenced_column_names, cascades";
    for (table, row) in list("duckdb_constraints()", "table_name", columns)? {
        let [kind, expression, own, parent, theirs, cascades] = &row[..] else { continue };
        let mut text = format!("{kind} ({expression}{})", name_list(own));
        if !parent.is_empty() {
            let action = if cascades == "true" { " ON DELETE CASCADE" } else { "" };
            text += &format!(" REFERENCES {} ({}){action}", quoted_name(parent), name_list(theirs));
        }
        parts.entry(table).or_default().push(text);
    }

    let mut statements = Vec::new();
    for (table, _) in list("duckdb_tables()", "table_name", "1")? {
        let parts = parts.remove(&table).unwrap_or_default();
        statements.push(format!("CREATE TABLE {table} (\n    {}\n);", parts.join(",\n    ")));
    }
    for (table, row) in
        list("duckdb_indexes()", "table_name", "index_name, is_unique, column_names")?
    {
        let [name, is_unique, columns] = &row[..] else { continue };
        let unique = if is_unique == "true" { "UNIQUE " } else { "" };
        statements.push(format!(
            "CREATE {unique}INDEX {} ON {table} ({});",
            quoted_name(name),
            name_list(columns)
        ));
    }
    for (view, row) in list("duckdb_views()", "view_name", "sql")? {
        statements.push(format!("CREATE VIEW {view} AS {};", row.concat()));
    }
    Ok(statements)
}

/// The rows of a listing whose `name` fits the pattern, each with the shortest name that finds it.
fn named(
    connection: &mut Connection,
    listing: &str,
    name: &str,
    columns: &str,
    pattern: &str,
) -> Result<Vec<(String, Vec<String>)>> {
    let query = format!(
        "SELECT CASE
            WHEN database_name NOT IN ('temp', current_database()) THEN [database_name, schema_name, {name}]
            WHEN database_name <> 'temp' AND schema_name <> current_schema() THEN [schema_name, {name}]
            ELSE [{name}] END AS path, {columns}
         FROM {listing} WHERE {name} ILIKE $1 OR array_to_string(path, '.') ILIKE $1
         ORDER BY len(path), path, 2"
    );
    let rows = texts(connection, &query, &[pattern])?.into_iter();
    Ok(rows.map(|mut row| (quoted(&row.remove(0)).join("."), row)).collect())
}

fn name_list(json: &str) -> String {
    quoted(json).join(", ")
}

fn quoted(json: &str) -> Vec<String> {
    let names: Vec<String> = serde_json::from_str(json).unwrap_or_default();
    names.iter().map(|name| quoted_name(name)).collect()
}
