//! The standard's views of the catalog, less most columns that would always be NULL.

use thalweg_plan::{DataType, Result, TableDefinition, error};
use thalweg_sql::ObjectKind;

use super::Listing;
use super::listing::Builder;
use super::system::{List, all_columns, relations};
use crate::catalog::{FullName, Object};
use crate::scope::Scope;

pub const SCHEMA: &str = "information_schema";

const VIEWS: &[(&str, List)] = &[
    ("schemata", schemata),
    ("tables", tables),
    ("views", views),
    ("columns", columns),
    ("table_constraints", table_constraints),
    ("key_column_usage", key_column_usage),
];

pub fn listing(scope: &Scope, name: &str) -> Result<Listing> {
    let view = VIEWS.iter().find(|(known, _)| *known == name);
    view.map(|(_, list)| list(scope)).ok_or_else(|| {
        error!(Catalog, "table \"{SCHEMA}.{name}\" does not exist")
            .suggest(name, VIEWS.iter().map(|(known, _)| known))
    })
}

fn schemata(scope: &Scope) -> Listing {
    Listing::of(scope.snapshot.entries().filter(|entry| entry.kind() == ObjectKind::Schema))
        .column("catalog_name", |it| it.name.database())
        .column("schema_name", |it| it.name.schema.clone())
        .finish()
}

fn tables(scope: &Scope) -> Listing {
    let items = relations(scope).into_iter().map(|entry| (&entry.name, entry.table().is_some()));
    with_table_name(Listing::of(items))
        .column("table_type", |(name, is_table)| match (is_table, name.temporary) {
            (false, _) => "VIEW",
            (true, false) => "BASE TABLE",
            (true, true) => "LOCAL TEMPORARY",
        })
        .column("is_insertable_into", |(_, is_table)| yes_or_no(*is_table))
        .finish()
}

fn views(scope: &Scope) -> Listing {
    let items = relations(scope).into_iter().filter_map(|entry| match &entry.object {
        Object::View(view) => Some((&entry.name, view)),
        _ => None,
    });
    with_table_name(Listing::of(items)).column("view_definition", |it| it.1.sql.clone()).finish()
}

fn columns(scope: &Scope) -> Listing {
    with_table_name(Listing::of(all_columns(scope)))
        .column("column_name", |(_, (column, _))| column.name.clone())
        .column("ordinal_position", |(_, (_, position))| *position)
        .column("column_default", |(_, (column, _))| column.default.clone())
        .column("is_nullable", |(_, (column, _))| yes_or_no(!column.not_null))
        .column("data_type", |(_, (column, _))| column.ty.to_string())
        .column("character_maximum_length", |_| None::<i32>)
        .column("numeric_precision", |(_, (column, _))| digits(&column.ty).map(|it| it.0))
        .column("numeric_precision_radix", |(_, (column, _))| digits(&column.ty).map(|it| it.1))
        .column("numeric_scale", |(_, (column, _))| {
            digits(&column.ty).map(|_| i32::from(column.ty.scale()))
        })
        .finish()
}

/// The precision of a signed numeric type, and the base that it counts in.
fn digits(ty: &DataType) -> Option<(i32, i32)> {
    match ty {
        DataType::Decimal { precision, .. } => Some((i32::from(*precision), 10)),
        DataType::Float => Some((24, 2)),
        DataType::Double => Some((53, 2)),
        _ => {
            let range = ty.int_range().filter(|range| ty.is_integer() && *range.start() < 0)?;
            Some((range.end().ilog2() as i32 + 2, 2))
        }
    }
}

#[derive(Clone)]
struct Constraint {
    name: String,
    kind: &'static str,
    /// The columns of a key or a foreign key.
    columns: Vec<String>,
}

fn table_constraints(scope: &Scope) -> Listing {
    let listing = with_constraint_name(Listing::of(constraints(scope)), |it| it);
    with_table_name(listing).column("constraint_type", |(_, it)| it.kind).finish()
}

fn key_column_usage(scope: &Scope) -> Listing {
    let items = constraints(scope).into_iter().flat_map(|(table, constraint)| {
        (0..constraint.columns.len()).map(move |at| (table, (constraint.clone(), at)))
    });
    with_table_name(with_constraint_name(Listing::of(items), |it| &it.0))
        .column("column_name", |(_, (constraint, at))| constraint.columns[*at].clone())
        .column("ordinal_position", |(_, (_, at))| at + 1)
        .finish()
}

fn constraints<'a>(scope: &'a Scope) -> Vec<(&'a FullName, Constraint)> {
    let mut all = Vec::new();
    for (table, version) in scope.snapshot.tables() {
        let TableDefinition { columns, keys, checks, foreign_keys, .. } =
            &**version.data.definition();
        let mut add = |kind, positions: &[usize], suffix: &str| {
            let columns: Vec<_> = positions.iter().map(|&at| columns[at].name.clone()).collect();
            let name =
                [&[table.name.to_string()], &columns[..], &[suffix.into()]].concat().join("_");
            all.push((table, Constraint { name, kind, columns }));
        };
        for key in keys {
            let (kind, suffix) =
                if key.primary { ("PRIMARY KEY", "pkey") } else { ("UNIQUE", "key") };
            add(kind, &key.columns, suffix);
        }
        foreign_keys.iter().for_each(|key| add("FOREIGN KEY", &key.columns, "fkey"));
        (1..=checks.len()).for_each(|number| add("CHECK", &[], &format!("check_{number}")));
    }
    all
}

fn with_table_name<T>(listing: Builder<(&FullName, T)>) -> Builder<(&FullName, T)> {
    listing
        .column("table_catalog", |(table, _)| table.database())
        .column("table_schema", |(table, _)| table.schema.clone())
        .column("table_name", |(table, _)| table.name.clone())
}

fn with_constraint_name<T>(
    listing: Builder<(&FullName, T)>,
    constraint: fn(&T) -> &Constraint,
) -> Builder<(&FullName, T)> {
    listing
        .column("constraint_catalog", |(table, _)| table.database())
        .column("constraint_schema", |(table, _)| table.schema.clone())
        .column("constraint_name", |(_, item)| constraint(item).name.clone())
}

fn yes_or_no(truth: bool) -> &'static str {
    if truth { "YES" } else { "NO" }
}
