//! Merges points into a bucket's tables, and makes the tables and columns that they need.

use std::collections::HashSet;

use thalweg_plan::{Catalog, DataType, Field, Result, bail, error};
use thalweg_sql::{ObjectKind, quoted_name};

use super::layout::{FIELD, Layout, MEASUREMENT, TAG, TIME, comment};
use super::points::{Gathered, Points, check_field_type};
use crate::catalog::{FullName, MAIN_SCHEMA, TEMP_DATABASE};
use crate::scope::{Scope, without_span};
use crate::statements;
use crate::storage::{Editor, TableData, Touched};

/// So many columns mean that values have strayed into names.
const MOST_COLUMNS: usize = 2_000;

/// The temporary table that holds one measurement's new rows. It lasts for part of a statement.
const STAGE: &str = "points to store";

pub fn sql_name(parts: &[String]) -> String {
    parts.iter().map(|part| quoted_name(part)).collect::<Vec<_>>().join(".")
}

pub fn execute(scope: &mut Scope, sql: &str) -> Result<()> {
    let bound = thalweg_sql::parse(sql).and_then(|statement| scope.bind(&statement));
    bound.and_then(|bound| statements::run(scope, bound)?.discard()).map_err(without_span)
}

pub fn store(scope: &mut Scope, bucket: &FullName, mut points: Points) -> Result<()> {
    let mut layouts = super::layouts(scope, bucket)?;
    for (name, gathered) in std::mem::take(&mut points.measurements) {
        let layout = match layouts.iter().position(|layout| layout.measurement == name) {
            Some(at) => layouts.swap_remove(at),
            None => create(scope, bucket, &name)?,
        };
        let layout = widen(scope, layout, &gathered)?;
        merge(scope, &layout, gathered)?;
        claim_points(scope, &layout)?;
    }
    Ok(())
}

/// A merge sees only its own snapshot, so of two that add one point the second must fail to commit.
fn claim_points(scope: &mut Scope, layout: &Layout) -> Result<()> {
    let table = &layout.entry.name;
    let columns: Vec<_> =
        [layout.time].into_iter().chain(layout.tags.iter().map(|(_, at)| *at)).collect();
    if let Some(session) = scope.snapshot.attached.get(&table.database)? {
        return session.identify_rows_by(table, &columns);
    }
    scope.touched.push((table.clone(), Touched::identified_by(columns)));
    Ok(())
}

/// `name`, `name_2`, `name_3` and so on.
fn candidates(name: &str) -> impl Iterator<Item = String> {
    [name.to_owned()].into_iter().chain((2..).map(move |number| format!("{name}_{number}")))
}

fn remark(scope: &mut Scope, object: &str, comment: &str) -> Result<()> {
    execute(scope, &format!("COMMENT ON {object} IS '{}'", comment.replace('\'', "''")))
}

fn is_in_lake(scope: &Scope, table: &FullName) -> bool {
    scope
        .snapshot
        .attached
        .attachments
        .get(&table.database)
        .is_some_and(|it| it.database.kind() == "ducklake")
}

fn reread(scope: &Scope, table: &FullName) -> Result<Layout> {
    let entry = scope.snapshot.require(ObjectKind::Table, &table.parts())?;
    Layout::of(entry)
        .ok_or_else(|| error!(NotImplemented, "\"{}\" cannot hold a bucket", table.database))
}

fn create(scope: &mut Scope, bucket: &FullName, measurement: &str) -> Result<Layout> {
    let is_free =
        |name: &FullName| !matches!(scope.snapshot.lookup(ObjectKind::Table, name), Ok(Some(_)));
    let name = candidates(measurement)
        .map(|it| bucket.sibling(&it))
        .find(is_free)
        .expect("they never end");
    let table = sql_name(&name.parts());
    execute(scope, &format!("CREATE TABLE {table} (\"{TIME}\" TIMESTAMP_NS NOT NULL)"))?;
    remark(scope, &format!("TABLE {table}"), &comment(MEASUREMENT, measurement, &name.name))?;
    remark(scope, &format!("COLUMN {table}.\"{TIME}\""), TIME)?;
    if is_in_lake(scope, &name) {
        execute(
            scope,
            &format!(
                "ALTER TABLE {table} SET PARTITIONED BY (year(\"{TIME}\"), month(\"{TIME}\"))"
            ),
        )?;
    }
    reread(scope, &name)
}

fn position(columns: &[(String, usize)], name: &str) -> Option<usize> {
    columns.binary_search_by(|(own, _)| own.as_str().cmp(name)).ok().map(|at| columns[at].1)
}

/// Adds a column for each tag and field that is new.
fn widen(scope: &mut Scope, layout: Layout, gathered: &Gathered) -> Result<Layout> {
    let (columns, measurement) = (&layout.definition.columns, &layout.measurement);
    let tags = gathered.tags.iter().filter(|tag| position(&layout.tags, tag).is_none());
    let mut new: Vec<_> = tags.map(|tag| (TAG, tag, &DataType::Varchar)).collect();
    let has_new_tags = !new.is_empty();
    for (field, ty) in &gathered.fields {
        match position(&layout.fields, field) {
            Some(at) => check_field_type(measurement, field, ty, &columns[at].ty)?,
            None => new.push((FIELD, field, ty)),
        }
    }
    if new.is_empty() {
        return Ok(layout);
    }
    if columns.len() + new.len() > MOST_COLUMNS {
        bail!(
            InvalidInput,
            "\"{measurement}\" would have more than {MOST_COLUMNS} tags and fields"
        );
    }

    let table = sql_name(&layout.entry.name.parts());
    let mut taken: HashSet<_> =
        columns.iter().map(|column| column.name.to_ascii_lowercase()).collect();
    for (role, name, ty) in new {
        let free = candidates(name)
            .find(|it| taken.insert(it.to_ascii_lowercase()))
            .expect("they never end");
        let column = quoted_name(&free);
        execute(scope, &format!("ALTER TABLE {table} ADD COLUMN {column} {ty}"))?;
        remark(scope, &format!("COLUMN {table}.{column}"), &comment(role, name, &free))?;
    }
    let layout = reread(scope, &layout.entry.name)?;
    if has_new_tags && is_in_lake(scope, &layout.entry.name) {
        let series = layout.tags.iter().map(|(_, at)| *at).chain([layout.time]);
        let order: Vec<_> =
            series.map(|at| quoted_name(&layout.definition.columns[at].name)).collect();
        execute(scope, &format!("ALTER TABLE {table} SET SORTED BY ({})", order.join(", ")))?;
    }
    Ok(layout)
}

/// A row that is already there keeps the fields that the new one does not have.
fn merge(scope: &mut Scope, layout: &Layout, gathered: Gathered) -> Result<()> {
    let columns = &layout.definition.columns;
    let column = |at: usize| quoted_name(&columns[at].name);
    let (table, time, time_type) =
        (sql_name(&layout.entry.name.parts()), column(layout.time), &columns[layout.time].ty);
    check_precision(layout, &gathered)?;
    let (first, last) =
        gathered.times().fold((i64::MAX, i64::MIN), |(a, b), it| (a.min(it), b.max(it)));
    let [first, last] = [first, last].map(|it| format!("flux_time('{it}'::BIGINT)::{time_type}"));
    let overlaps = format!("old.{time} BETWEEN {first} AND {last}");

    let tags: Vec<_> = gathered.tags.iter().filter_map(|tag| position(&layout.tags, tag)).collect();
    let fields: Vec<_> =
        gathered.fields.keys().filter_map(|field| position(&layout.fields, field)).collect();
    let given = [&[layout.time][..], &tags, &fields].concat();
    let stage = stage(scope, gathered)?;
    let list = |items: &mut dyn Iterator<Item = String>| items.collect::<Vec<_>>().join(", ");
    let names = list(&mut given.iter().map(|&at| column(at)));
    let values = list(
        &mut given
            .iter()
            .enumerate()
            .map(|(own, &at)| format!("c{own}::{} AS {}", columns[at].ty, column(at))),
    );
    let new = format!("SELECT {values} FROM {}", sql_name(&stage.parts()));

    let any =
        scope.bind_query(&format!("SELECT 1 FROM {table} AS old WHERE {overlaps} LIMIT 1"))?;
    let sql = if scope.run(any)?.is_empty() {
        format!("INSERT INTO {table} ({names}) {new}")
    } else {
        let same_tags = layout.tags.iter().map(|(_, at)| match tags.contains(at) {
            true => format!(" AND old.{0} IS NOT DISTINCT FROM new.{0}", column(*at)),
            false => format!(" AND old.{} IS NULL", column(*at)),
        });
        let updates = list(
            &mut fields.iter().map(|&at| format!("{0} = coalesce(new.{0}, old.{0})", column(at))),
        );
        format!(
            "MERGE INTO {table} AS old USING ({new}) AS new ON old.{time} = new.{time} AND {overlaps}{} \
             WHEN MATCHED THEN UPDATE SET {updates} WHEN NOT MATCHED THEN INSERT ({names}) VALUES ({})",
            same_tags.collect::<String>(),
            list(&mut given.iter().map(|&at| format!("new.{}", column(at)))),
        )
    };
    let stored = execute(scope, &sql);
    let entry = scope.snapshot.require(ObjectKind::Table, &stage.parts())?;
    scope.snapshot.remove(&entry);
    stored
}

/// A table that SQL made may have coarser times than the points, and rounding would merge them.
fn check_precision(layout: &Layout, gathered: &Gathered) -> Result<()> {
    let ty = &layout.definition.columns[layout.time].ty;
    let unit: i64 = match ty {
        DataType::TimestampNs => return Ok(()),
        DataType::Date => 86_400_000_000_000,
        _ => 1_000,
    };
    match gathered.times().find(|time| time % unit != 0).map(thalweg_flux::time_text) {
        Some(time) => bail!(Conversion, "the {ty} of \"{}\" cannot hold {time}", layout.entry.name),
        None => Ok(()),
    }
}

/// Puts the rows in a temporary table, whose columns are `c0`, `c1` and so on.
fn stage(scope: &mut Scope, gathered: Gathered) -> Result<FullName> {
    let tags = gathered.tags.iter().map(|_| DataType::Varchar);
    let types =
        [DataType::TimestampNs].into_iter().chain(tags).chain(gathered.fields.values().cloned());
    let fields = types.enumerate().map(|(at, ty)| Field::new(format!("c{at}"), ty)).collect();
    let mut editor = Editor::new(TableData::of_fields(STAGE, fields), scope.workspace)?;
    gathered.into_rows(|batch| editor.add(batch))?;
    let temporary = FullName::of_schema(TEMP_DATABASE, MAIN_SCHEMA);
    let is_free = |name: &FullName| scope.snapshot.get(ObjectKind::Table, name).is_none();
    let name =
        candidates(STAGE).map(|it| temporary.sibling(&it)).find(is_free).expect("they never end");
    scope.snapshot.put_table(name.clone(), editor.finish()?);
    Ok(name)
}
