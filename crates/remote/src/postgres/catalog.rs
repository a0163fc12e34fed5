//! What Postgres says of its tables, and how far its comparisons can be trusted.

use thalweg_plan::{DataType, Field, Result};
use tokio_postgres::types::{Kind, Type};

use super::statistics;
use super::values::native_type;
use crate::definition::{Definition, Form, Index, Splitter, TableName, Term};
use crate::driver::Link;
use crate::sql::{Sql, sql};

/// The first version that reads a range of pages without passing over the others.
const PAGE_RANGES_SINCE: u32 = 140_000;

/// `c` and `n` for every table and view.
const RELATIONS: &str = "pg_catalog.pg_class AS c JOIN pg_catalog.pg_namespace AS n \
    ON n.oid = c.relnamespace AND c.relkind IN ('r', 'p', 'v', 'm', 'f')";

pub const USERS_SCHEMA: &str = "(n.nspname !~ '^pg_' AND n.nspname <> 'information_schema')";

/// `query` with `c` and `n` in its first hole, and a condition that picks the table in its second.
pub fn about(query: &'static str, table: Option<&TableName>) -> Sql {
    let named = |it: &TableName| {
        let template = "n.nspname = CAST({} AS name) AND c.relname = CAST({} AS name)";
        sql!(template, Sql::text(&it.schema), Sql::text(&it.name))
    };
    sql!(query, sql!(RELATIONS), table.map_or_else(|| sql!(USERS_SCHEMA), named))
}

/// How to read a column of a type, which is `None` if Postgres does not come with it.
pub fn term(name: &str, column: Sql, ty: Option<Type>, modifier: i32, dimensions: i32) -> Term {
    let (element, dimensions) = match ty.as_ref().map(Type::kind) {
        Some(Kind::Array(element)) if dimensions > 0 => (Some(element.clone()), dimensions),
        _ => (ty, dimensions),
    };
    let native = element.as_ref().and_then(|element| native_type(element, modifier));
    let (ty, casts) = match (native, element) {
        (Some(native), _) => (native, ["{}", "{}"]),
        (_, Some(Type::NUMERIC)) => {
            (DataType::Double, ["CAST({} AS float8)", "CAST({} AS float8[])"])
        }
        (_, Some(Type::OID)) => (DataType::BigInt, ["CAST({} AS int8)", "CAST({} AS int8[])"]),
        _ => (DataType::Varchar, ["CAST({} AS text)", "CAST({} AS text[])"]),
    };
    let field = Field::new(name, (0..dimensions).fold(ty, |ty, _| DataType::list(ty)));
    let read = sql!(casts[usize::from(dimensions > 0)], column);
    let is_lossless = casts[0] == "{}";
    match field.ty {
        DataType::List(_) | DataType::Interval => Term::opaque(field, read),
        DataType::Varchar => {
            let form = Some(Form::of(sql!("({} COLLATE \"C\")", read)));
            Term { form, is_lossless, ..Term::opaque(field, read) }
        }
        _ => Term { is_lossless, ..Term::exact(field, read) },
    }
}

/// The columns of one table, or of all.
pub fn columns(link: &mut Link<'_>, table: Option<&TableName>) -> Result<Vec<(TableName, Term)>> {
    const DEFAULT_COLLATION: &str = "100";
    // A domain is read as its base type. NOT NULL is no promise if it was never checked.
    let query = "SELECT n.nspname::text, c.relname::text, a.attname::text, \
        coalesce(nullif(t.typbasetype, 0), t.oid)::int8, greatest(a.atttypmod, t.typtypmod), \
        CASE WHEN t.typcategory = 'A' AND t.typstorage <> 'p' \
            THEN greatest(a.attndims, t.typndims, 1) ELSE 0 END, \
        a.attnotnull AND c.relkind <> 'f' AND (c.relkind = 'p' OR NOT c.relhassubclass) \
            AND NOT EXISTS (SELECT FROM pg_catalog.pg_constraint \
                WHERE conrelid = c.oid AND contype = 'n' AND NOT convalidated), \
        a.attcollation::int8, current_setting('server_encoding') \
        FROM {} JOIN pg_catalog.pg_attribute AS a ON a.attrelid = c.oid \
        JOIN pg_catalog.pg_type AS t ON t.oid = a.atttypid \
        WHERE {} AND a.attnum > 0 AND NOT a.attisdropped ORDER BY c.oid, a.attnum";
    let column = |row: [String; 9]| {
        let [schema, table, name, oid, modifier, dimensions, not_null, collation, encoding] = row;
        let number = |text: String| text.parse().unwrap_or(0);
        let ty = oid.parse().ok().and_then(Type::from_oid);
        let mut term = term(&name, Sql::column(&name), ty, number(modifier), number(dimensions));
        term.never_null = not_null == "1";
        if term.field.ty == DataType::Varchar && encoding != "UTF8" {
            term.form = None;
        } else if let Some(form) = &mut term.form
            && collation == DEFAULT_COLLATION
        {
            // A database's own collation takes only the same bytes for equal.
            form.equal = term.read.clone();
        }
        (TableName::new(schema, table), term)
    };
    Ok(link.ask(&about(query, table))?.into_iter().map(column).collect())
}

pub fn define(link: &mut Link<'_>, table: &TableName) -> Result<Definition> {
    let columns = columns(link, Some(table))?.into_iter().map(|(_, term)| term);
    let mut definition = Definition::new(columns.collect());
    // Until a table is analyzed, a row is taken to be of 100 bytes.
    let query = "SELECT c.relkind::text, c.relhassubclass, current_setting('server_version_num'), c.oid::int8, \
        (SELECT sum(pg_relation_size(p.oid) / CASE WHEN p.reltuples > 0 AND p.relpages > 0 \
            THEN 8192.0 * p.relpages / p.reltuples ELSE 100 END)::int8 \
         FROM pg_catalog.pg_class AS p WHERE p.oid = ANY (c.oid || CASE WHEN c.relkind = 'p' \
            THEN ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)) END)) \
        FROM {} WHERE {}";
    let [kind, has_children, version, oid, rows] =
        link.ask(&about(query, Some(table)))?.pop().unwrap_or_default();
    if !matches!(&*kind, "r" | "m" | "p") {
        return Ok(definition);
    }
    (definition.is_stored, definition.rows) = (true, rows.parse().unwrap_or(0.0));
    let oid = Sql::integer(oid.parse().unwrap_or(0));
    // A table's keys do not cover the tables that inherit from it.
    add_indexes(link, &oid, &mut definition, kind == "p" || has_children == "0")?;
    definition.statistics = statistics::read(link, table, &definition)?;
    if kind != "p" && version.parse().is_ok_and(|version: u32| version >= PAGE_RANGES_SINCE) {
        let pages =
            "SELECT 0, pg_relation_size(CAST({} AS oid)) / current_setting('block_size')::int8";
        let bound = "CAST(format('(%s,0)', {}) AS tid)";
        definition.splitter = Some(Splitter { key: sql!("ctid"), ends: sql!(pages, oid), bound });
    } else {
        definition.split_by_key(table);
    }
    Ok(definition)
}

fn add_indexes(
    link: &mut Link<'_>,
    oid: &Sql,
    definition: &mut Definition,
    has_keys: bool,
) -> Result<()> {
    // Only B-trees, whose method is 403. An operator class that is no default may have its own equality.
    let query = "SELECT i.indexrelid::int8, i.indisunique AND i.indimmediate, i.indisprimary, \
        CASE WHEN o.opcdefault AND i.indcollation[k] = a.attcollation THEN a.attname::text END \
        FROM pg_catalog.pg_index AS i CROSS JOIN generate_series(0, i.indnkeyatts - 1) AS k \
        JOIN pg_catalog.pg_opclass AS o ON o.oid = i.indclass[k] \
        LEFT JOIN pg_catalog.pg_attribute AS a ON (a.attrelid, a.attnum) = (i.indrelid, i.indkey[k]) \
        WHERE i.indrelid = CAST({} AS oid) AND i.indisvalid AND i.indpred IS NULL AND o.opcmethod = 403 \
        ORDER BY 1, k";
    let parts: Vec<[String; 4]> = link.ask(&sql!(query, oid))?;
    for index in parts.chunk_by(|a, b| a[0] == b[0]) {
        let [id, is_unique, is_primary, first] = &index[0];
        if has_keys && is_unique == "1" {
            definition.add_key(index.iter().map(|part| part[3].as_str()), is_primary == "1");
        }
        if let Some(term) = definition.position(first).map(|at| &mut definition.columns[at])
            && let Some(form) = term.form.as_ref().filter(|_| term.is_lossless)
        {
            // Text in a collation of its own can be searched, but not joined with another's.
            let collation = if form.equal == term.read { String::new() } else { id.clone() };
            let is_ordered = term.field.ty != DataType::Varchar;
            term.index = Some(Index { key: term.read.clone(), is_ordered, collation });
        }
    }
    Ok(())
}
