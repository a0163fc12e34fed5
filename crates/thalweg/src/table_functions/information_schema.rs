//! The standard's views of the catalog.

use thalweg_plan::{DataType, Result, error};

use super::constraints::{Constraint, constraints};
use super::listing::Builder;
use super::system::ListObjects;
use super::{Inventory, Listing};
use crate::catalog::{FullName, Object};
use crate::scope::Scope;

pub const SCHEMA: &str = "information_schema";

const VIEWS: &[(&str, ListObjects)] = &[
    ("schemata", schemata),
    ("tables", tables),
    ("views", views),
    ("columns", columns),
    ("table_constraints", table_constraints),
    ("key_column_usage", key_column_usage),
    ("referential_constraints", referential_constraints),
];

pub fn listing(scope: &Scope, name: &str) -> Result<Listing> {
    let view = VIEWS.iter().find(|(known, _)| *known == name);
    let (_, list) = view.ok_or_else(|| {
        error!(Catalog, "table \"{SCHEMA}.{name}\" does not exist")
            .suggest(name, VIEWS.iter().map(|(known, _)| known))
    })?;
    Ok(list(&Inventory::of_all(scope)?))
}

fn schemata(all: &Inventory) -> Listing {
    Listing::of(all.schemas())
        .column("catalog_name", |it| it.name.database.clone())
        .column("schema_name", |it| it.name.schema.clone())
        .nulls::<&str>("schema_owner default_character_set_catalog default_character_set_schema")
        .nulls::<&str>("default_character_set_name sql_path")
        .finish()
}

fn tables(all: &Inventory) -> Listing {
    let items = all.relations().into_iter().map(|entry| (&entry.name, entry.definition()));
    with_table_name(Listing::of(items))
        .column("table_type", |(name, table)| match (table.is_some(), name.is_temporary()) {
            (false, _) => "VIEW",
            (true, false) => "BASE TABLE",
            (true, true) => "LOCAL TEMPORARY",
        })
        .nulls::<&str>("self_referencing_column_name reference_generation")
        .nulls::<&str>("user_defined_type_catalog user_defined_type_schema user_defined_type_name")
        .column("is_insertable_into", |(_, table)| yes_or_no(table.is_some()))
        .column("is_typed", |_| "NO")
        .column("commit_action", |(name, table)| {
            (name.is_temporary() && table.is_some()).then_some("PRESERVE")
        })
        .column("TABLE_COMMENT", |(_, table)| table.as_ref()?.comment.clone())
        .finish()
}

fn views(all: &Inventory) -> Listing {
    let items = all.relations().into_iter().filter_map(|entry| match &entry.object {
        Object::View(view) => Some((&entry.name, view)),
        _ => None,
    });
    with_table_name(Listing::of(items))
        .column("view_definition", |it| thalweg_net::without_passwords(&it.1.sql))
        .finish()
}

fn columns(all: &Inventory) -> Listing {
    with_table_name(Listing::of(all.columns()))
        .column("column_name", |(_, (column, _))| column.name.clone())
        .column("ordinal_position", |(_, (_, position))| *position)
        .column("column_default", |(_, (column, _))| column.default.clone())
        .column("is_nullable", |(_, (column, _))| yes_or_no(!column.not_null))
        .column("data_type", |(_, (column, _))| column.ty.to_string())
        .nulls::<i32>("character_maximum_length character_octet_length")
        .column("numeric_precision", |(_, (column, _))| digits(&column.ty).map(|it| it.0))
        .column("numeric_precision_radix", |(_, (column, _))| digits(&column.ty).map(|it| it.1))
        .column("numeric_scale", |(_, (column, _))| {
            digits(&column.ty).map(|_| i32::from(column.ty.scale()))
        })
        .nulls::<i32>("datetime_precision")
        .nulls::<&str>("interval_type")
        .nulls::<i32>("interval_precision")
        .nulls::<&str>("character_set_catalog character_set_schema character_set_name")
        .nulls::<&str>("collation_catalog collation_schema collation_name")
        .nulls::<&str>("domain_catalog domain_schema domain_name udt_catalog udt_schema udt_name")
        .nulls::<&str>("scope_catalog scope_schema scope_name")
        .nulls::<usize>("maximum_cardinality")
        .nulls::<&str>("dtd_identifier")
        .nulls::<bool>("is_self_referencing is_identity")
        .nulls::<&str>("identity_generation identity_start identity_increment")
        .nulls::<&str>("identity_maximum identity_minimum")
        .nulls::<bool>("identity_cycle")
        .column("is_generated", |_| "NEVER")
        .nulls::<&str>("generation_expression")
        .nulls::<bool>("is_updatable")
        .column("COLUMN_COMMENT", |(_, (column, _))| column.comment.clone())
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

fn table_constraints(all: &Inventory) -> Listing {
    let listing = with_constraint_name(Listing::of(constraints(all)), |it| it);
    with_table_name(listing).column("constraint_type", |(_, it)| it.kind).finish()
}

fn key_column_usage(all: &Inventory) -> Listing {
    let items = constraints(all).into_iter().flat_map(|(table, constraint)| {
        (0..constraint.columns.len()).map(move |at| (table, (constraint.clone(), at)))
    });
    with_table_name(with_constraint_name(Listing::of(items), |it| &it.0))
        .column("column_name", |(_, (constraint, at))| constraint.columns[*at].clone())
        .column("ordinal_position", |(_, (_, at))| at + 1)
        .finish()
}

fn referential_constraints(all: &Inventory) -> Listing {
    let foreign_keys = constraints(all).into_iter().filter_map(|(table, constraint)| {
        Some((table, (constraint.reference.clone()?, constraint)))
    });
    with_constraint_name(Listing::of(foreign_keys), |it| &it.1)
        .column("unique_constraint_catalog", |(_, (it, _))| it.table.database.clone())
        .column("unique_constraint_schema", |(_, (it, _))| it.table.schema.clone())
        .column("unique_constraint_name", |(_, (it, _))| it.key_name.clone())
        .column("match_option", |_| "NONE")
        .column("update_rule", |_| "NO ACTION")
        .column("delete_rule", |(_, (it, _))| if it.cascades { "CASCADE" } else { "NO ACTION" })
        .finish()
}

fn with_table_name<T>(listing: Builder<(&FullName, T)>) -> Builder<(&FullName, T)> {
    listing
        .column("table_catalog", |(table, _)| table.database.clone())
        .column("table_schema", |(table, _)| table.schema.clone())
        .column("table_name", |(table, _)| table.name.clone())
}

fn with_constraint_name<T>(
    listing: Builder<(&FullName, T)>,
    constraint: fn(&T) -> &Constraint,
) -> Builder<(&FullName, T)> {
    listing
        .column("constraint_catalog", |(table, _)| table.database.clone())
        .column("constraint_schema", |(table, _)| table.schema.clone())
        .column("constraint_name", |(_, item)| constraint(item).name.clone())
}

fn yes_or_no(truth: bool) -> &'static str {
    if truth { "YES" } else { "NO" }
}
