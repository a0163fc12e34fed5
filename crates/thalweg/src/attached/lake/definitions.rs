//! Converts definitions between the engine's forms and a lake's.

use std::sync::Arc;

use thalweg_exec::ConstantEvaluator;
use thalweg_lake::model::{Column, ColumnDefault, ColumnId};
use thalweg_lake::objects::{self as lake, COMMENT, Constraints, Objects, Overload, Parameter};
use thalweg_plan::{
    ColumnDefinition, Constant, DataType, Evaluator, ForeignKey, Key, Macro, Result,
    TableDefinition, View, bail, error,
};
use thalweg_sql::{MacroParts, bind_row_expressions, quoted_name};

use crate::catalog::FullName;
use crate::scope::Scope;
use crate::table_functions::converted;

pub fn full_name(database: &Arc<str>, objects: &Objects, schema: i64, name: &str) -> FullName {
    FullName::of_schema(database.clone(), objects.schema_name(schema)).sibling(name)
}

pub fn table_definition(
    database: &Arc<str>,
    objects: &Objects,
    table: &lake::Table,
) -> Arc<TableDefinition> {
    let column = |column: &Column| ColumnDefinition {
        not_null: !column.nullable,
        default: match &column.default {
            ColumnDefault::Null => None,
            ColumnDefault::Literal(text) => Some(literal(text, &column.ty)),
            ColumnDefault::Expression(sql) => Some(sql.clone()),
        },
        comment: table.column_comments.get(&column.id).cloned(),
        ..ColumnDefinition::new(&column.name, column.ty.clone())
    };
    let key = |key: &lake::Key| {
        Some(Key { columns: table.positions(&key.columns)?, primary: key.primary })
    };
    // Another writer may have dropped what a foreign key references.
    let foreign_key = |key: &lake::ForeignKey| {
        let parent = objects.tables.get(&key.table)?;
        let name = full_name(database, objects, parent.schema, &parent.name);
        Some(ForeignKey {
            columns: table.positions(&key.columns)?,
            table: (parent.id != table.id).then(|| name.parts()),
            referenced: parent.positions(&key.referenced)?,
            cascades: key.cascades,
        })
    };
    let Constraints { keys, checks, foreign_keys } = &table.constraints;
    Arc::new(TableDefinition {
        columns: table.columns.iter().map(column).collect(),
        keys: keys.iter().filter_map(key).collect(),
        checks: checks.clone(),
        foreign_keys: foreign_keys.iter().filter_map(foreign_key).collect(),
        indexes: super::indexes::definitions(objects, table),
        placement: table.placement(None),
        comment: table.tags.get(COMMENT).cloned(),
    })
}

/// SQL for a value that a lake holds as text.
fn literal(text: &str, ty: &DataType) -> String {
    let is_number = text.bytes().all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte));
    match ty.is_numeric() && is_number && text.parse::<f64>().is_ok() {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', "''")),
    }
}

/// Gives a table, which has the definition's columns already, its constraints and comments.
pub fn apply_definition(
    table: &mut lake::Table,
    definition: &TableDefinition,
    objects: &Objects,
) -> Result<()> {
    for (at, column) in definition.columns.iter().enumerate() {
        let own = table.column_mut(at);
        (own.name, own.nullable) = (column.name.clone(), !column.not_null);
    }
    let ids = |table: &lake::Table, positions: &[usize]| -> Vec<ColumnId> {
        positions.iter().map(|&at| table.columns[at].id).collect()
    };
    let foreign_key = |key: &ForeignKey| {
        let parent = match key.table.as_deref().and_then(FullName::from_parts) {
            None => &*table,
            Some(name) => objects
                .table(&name.schema, &name.name)
                .ok_or_else(|| error!(Catalog, "table \"{name}\" does not exist"))?,
        };
        let (columns, referenced) = (ids(table, &key.columns), ids(parent, &key.referenced));
        Ok(lake::ForeignKey { columns, table: parent.id, referenced, cascades: key.cascades })
    };
    let key = |key: &Key| lake::Key { columns: ids(table, &key.columns), primary: key.primary };
    table.constraints = Constraints {
        keys: definition.keys.iter().map(key).collect(),
        checks: definition.checks.clone(),
        foreign_keys: definition.foreign_keys.iter().map(foreign_key).collect::<Result<_>>()?,
    };
    let comments = table.columns.iter().zip(&definition.columns);
    table.column_comments =
        comments.filter_map(|(own, it)| Some((own.id, it.comment.clone()?))).collect();
    table.tags.remove(COMMENT);
    table.tags.extend(definition.comment.clone().map(|comment| (COMMENT.into(), comment)));
    Ok(())
}

/// The value of an expression, unless it can differ from row to row.
pub fn constant(scope: &Scope, sql: &str) -> Result<Option<Constant>> {
    let bound = bind_row_expressions(&[], &[sql], &scope.binding())?;
    let (scalars, value) = (&bound.scalars, bound.values[0]);
    if scalars.is_volatile(value) {
        return Ok(None);
    }
    Ok(Some(Constant {
        value: ConstantEvaluator.evaluate(scalars, value)?,
        ty: scalars.ty(value).clone(),
    }))
}

pub fn column_default(scope: &Scope, column: &ColumnDefinition) -> Result<ColumnDefault> {
    let Some(sql) = &column.default else { return Ok(ColumnDefault::Null) };
    let literal = if thalweg_sql::is_literal(sql) { constant(scope, sql)? } else { None };
    // One that does not convert fails where it is used, as it does for a table in memory.
    Ok(match literal.and_then(|literal| converted(&literal, &column.ty).ok()) {
        Some(value) if value.is_null() => ColumnDefault::Null,
        Some(value) => ColumnDefault::Literal(value.display(&column.ty).to_string()),
        None => ColumnDefault::Expression(sql.clone()),
    })
}

pub fn view(name: &FullName, view: &lake::View) -> Arc<View> {
    let own = format!("{}.", quoted_name(&name.database));
    Arc::new(View {
        sql: view.sql.replace(&format!("{}.", lake::View::CATALOG), &own),
        aliases: view.aliases.clone(),
        schema: vec![name.database.to_string(), name.schema.to_string()],
    })
}

/// A view's query, made to work whatever name its lake is attached under.
pub fn portable_query(database: &str, objects: &Objects, sql: &str) -> Result<String> {
    let is_also_schema = objects.schema(database).is_some();
    thalweg_sql::with_database_replaced(sql, database, is_also_schema, lake::View::CATALOG)
}

pub fn macro_of(stored: &lake::Macro) -> Arc<Macro> {
    let parameter = |Parameter { name, ty, default }: &Parameter| {
        let default = default.as_ref().map(|(text, ty)| match text {
            Some(text) if *ty == DataType::Varchar => format!(" := {}", literal(text, ty)),
            Some(text) => format!(" := CAST({} AS {ty})", literal(text, &DataType::Varchar)),
            None => " := NULL".into(),
        });
        let ty = ty.as_ref().map(|ty| format!(" {ty}"));
        format!("{}{}{}", quoted_name(name), ty.unwrap_or_default(), default.unwrap_or_default())
    };
    let overload = |Overload { parameters, returns_table, sql }: &Overload| {
        let parameters: Vec<_> = parameters.iter().map(parameter).collect();
        let body = if *returns_table { format!("TABLE ({sql})") } else { sql.clone() };
        format!("({}) AS {body}", parameters.join(", "))
    };
    Arc::new(Macro { sql: stored.overloads.iter().map(overload).collect::<Vec<_>>().join(", ") })
}

pub fn overloads(scope: &Scope, definition: &Macro) -> Result<Vec<Overload>> {
    let flat_constant = |sql: &str| {
        let found = constant(scope, sql)?
            .filter(|it| it.ty.element().is_none() && !matches!(it.ty, DataType::Struct(_)));
        let Some(found) = found else {
            bail!(
                NotImplemented,
                "a lake's macros cannot have nested or changing parameters: {sql}"
            )
        };
        if found.ty != DataType::Null {
            lake::type_name(&found.ty)?;
        }
        Ok(found)
    };
    let parameter = |(name, ty, default): (String, Option<String>, Option<String>)| {
        let ty = ty.map(|ty| flat_constant(&format!("CAST(NULL AS {ty})"))).transpose()?;
        let default =
            default.map(|sql| flat_constant(&sql)).transpose()?.map(|Constant { value, ty }| {
                let text = (!value.is_null()).then(|| value.display(&ty).to_string());
                (text, if ty == DataType::Null { DataType::Integer } else { ty })
            });
        Ok(Parameter { name, ty: ty.map(|it| it.ty), default })
    };
    let overload = |MacroParts { parameters, returns_table, body }| {
        let parameters = parameters.into_iter().map(parameter).collect::<Result<_>>()?;
        Ok(Overload { parameters, returns_table, sql: body })
    };
    thalweg_sql::macro_parts(&definition.sql)?.into_iter().map(overload).collect()
}
