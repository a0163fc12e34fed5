//! The functions that change a lake.

use itertools::Itertools;
use thalweg_plan::DataType::{self, BigInt, Varchar};
use thalweg_plan::{Result, Value, bail};

use super::arguments::text_of;
use super::{Call, Listing, int, listings, optional};
use crate::Lake;
use crate::catalog::options;
use crate::catalog::snapshots::{CommitMessage, Snapshot};
use crate::catalog::sql::Purpose;
use crate::data::{ImportOptions, inspect};
use crate::maintenance::compact::{self, Outcome, Request};
use crate::maintenance::{self, Job, cleanup, expire, flush};

fn success() -> Listing {
    Listing::new(&[("Success", DataType::Boolean)], &[])
}

/// Takes effect at once, as options belong to no snapshot.
pub fn set_option(Call { transaction, arguments, .. }: Call) -> Result<Listing> {
    arguments.expect(2..=2, "an option's name and its value")?;
    let key = text_of(&arguments.positional[0]).to_lowercase();
    let value = options::normalize(&key, &text_of(&arguments.positional[1]))?;
    let scope = match (arguments.text("schema")?, arguments.text("table_name")?) {
        (_, Some(table)) => {
            Some(("table", transaction.table(&arguments.schema("schema")?, &table)?.id))
        }
        (Some(schema), None) => Some(("schema", transaction.schema(&schema)?.id)),
        (None, None) => None,
    };
    if let Some((noun, ..0)) = scope {
        bail!(Transaction, "the {noun} must be committed before it can have options");
    }
    transaction.forget_options();
    let mut sql = transaction.lake.pool.begin(Purpose::Write)?;
    options::set(&mut *sql, &key, &value, scope)?;
    sql.commit().map(|()| success())
}

pub fn set_commit_message(Call { transaction, arguments, .. }: Call) -> Result<Listing> {
    if arguments.positional.len() != 2 {
        bail!(Binder, "it takes an author and a message");
    }
    let (author, message, extra_info) =
        (arguments.text_at(0), arguments.text_at(1), arguments.text("extra_info")?);
    transaction.message = CommitMessage { author, message, extra_info };
    Ok(success())
}

pub fn add_data_files(Call { transaction, arguments, host }: Call) -> Result<Listing> {
    arguments.expect(2..=2, "a table's name, and a path or a list of paths")?;
    let table =
        transaction.table(&arguments.schema("schema")?, &text_of(&arguments.positional[0]))?;
    let patterns = match &arguments.positional[1].value {
        Value::List(patterns) => patterns.to_vec(),
        pattern => vec![pattern.clone()],
    };
    let mut files = Vec::new();
    for pattern in &patterns {
        let Some(pattern) = pattern.as_str() else { bail!(Binder, "a path must be text") };
        let options = ImportOptions {
            allow_missing: arguments.flag("allow_missing")?,
            ignore_extra_columns: arguments.flag("ignore_extra_columns")?,
            hive_partitioning: arguments.truth("hive_partitioning")?,
        };
        files.extend(inspect(
            &transaction.lake.store,
            pattern,
            &table.columns,
            table.partition.as_ref(),
            options,
            &host.query().interrupt,
        )?);
    }
    let files = files.into_iter().unique_by(|new| new.file.path.clone()).collect_vec();
    let rows = files.iter().map(|new| vec![Value::text(&new.file.path)]).collect_vec();
    transaction.add_files(&table, files, host)?;
    Ok(Listing::new(&[("filename", Varchar)], &rows))
}

/// Runs a step on the named table, or on all. Each of its rows starts with the table's names.
fn for_each_table(
    call: &mut Call,
    (schema_option, table): (&str, Option<String>),
    step: &dyn Fn(Job) -> Result<Vec<Vec<Value>>>,
) -> Result<Vec<Vec<Value>>> {
    let Call { transaction, arguments, host } = call;
    let tables = match table {
        Some(name) => {
            let table = transaction.table(&arguments.schema(schema_option)?, &name)?;
            maintenance::with_indexes(transaction, &table)
        }
        None => {
            maintenance::tables_to_maintain(transaction, arguments.text(schema_option)?.as_deref())?
        }
    };
    let mut rows = Vec::new();
    for table in tables {
        let Some(job) = Job::start(&transaction.lake, table.id, *host)? else { continue };
        let names = [transaction.objects.schema_name(table.schema), &table.name].map(Value::text);
        let own = step(job).map_err(|error| error.within(format_args!("table {}", table.name)))?;
        rows.extend(own.into_iter().map(|row| [&names[..], &row].concat()));
    }
    Ok(rows)
}

pub fn flush(mut call: Call) -> Result<Listing> {
    call.arguments.expect_none()?;
    let (table, is_dry_run) = (call.arguments.text("table_name")?, call.arguments.flag("dry_run")?);
    let rows = for_each_table(&mut call, ("schema_name", table), &|job| {
        let count = flush::run(job, is_dry_run)?;
        Ok(Vec::from_iter((count > 0).then(|| vec![int(count)])))
    })?;
    Ok(Listing::new(
        &[("schema_name", Varchar), ("table_name", Varchar), ("rows_flushed", BigInt)],
        &rows,
    ))
}

pub fn merge(call: Call) -> Result<Listing> {
    let request = Request {
        min_file_size: call.arguments.count("min_file_size")?,
        max_file_size: call.arguments.count("max_file_size")?,
        max_compacted_files: call.arguments.count("max_compacted_files")?.map(|most| most as usize),
        ..Request::default()
    };
    if request.max_file_size.is_some_and(|max| max <= request.min_file_size.unwrap_or(0)) {
        bail!(InvalidInput, "max_file_size must be above zero and above min_file_size");
    }
    if request.max_compacted_files == Some(0) {
        bail!(InvalidInput, "max_compacted_files must be above zero");
    }
    compaction(call, request, compact::merge)
}

pub fn rewrite(call: Call) -> Result<Listing> {
    let delete_threshold = match call.arguments.option("delete_threshold", &DataType::Double)? {
        Some(Value::Float(share @ 0.0..=1.0)) => Some(share),
        Some(_) => bail!(InvalidInput, "delete_threshold must be from 0 to 1"),
        None => None,
    };
    // An order is of little use unless all rows follow it.
    let has_only_order = delete_threshold.is_none() && call.arguments.text("order_by")?.is_some();
    let is_total = call.arguments.truth("rewrite_all")?.unwrap_or(has_only_order);
    compaction(call, Request { delete_threshold, is_total, ..Request::default() }, compact::rewrite)
}

fn compaction(
    mut call: Call,
    request: Request,
    step: fn(Job, &Request) -> Result<Vec<Outcome>>,
) -> Result<Listing> {
    call.arguments.expect(0..=1, "at most a table's name")?;
    let (table, order) = (call.arguments.text_at(0), call.arguments.text("order_by")?);
    if order.is_some() && table.is_none() {
        bail!(Binder, "order_by needs a table's name");
    }
    let clustering = order.map(|order| call.host.parse_order(&order)).transpose()?;
    let request = Request { clustering, is_dry_run: call.arguments.flag("dry_run")?, ..request };
    let rows = for_each_table(&mut call, ("schema", table), &|job| {
        let outcomes = step(job, &request)?.into_iter();
        Ok(outcomes
            .map(|(processed, created)| vec![int(processed), optional(created, int)])
            .collect())
    })?;
    let fields = [
        ("schema_name", Varchar),
        ("table_name", Varchar),
        ("files_processed", BigInt),
        ("files_created", BigInt),
    ];
    Ok(Listing::new(&fields, &rows))
}

pub fn expire(Call { transaction, arguments, .. }: Call) -> Result<Listing> {
    arguments.expect_none()?;
    let versions = arguments.option("versions", &DataType::list(BigInt))?;
    let before = match (arguments.time("older_than")?, &versions) {
        (Some(_), Some(_)) => bail!(Binder, "give older_than or versions, not both"),
        (None, None) => maintenance::cutoff(&transaction.options()?, "expire_older_than")?,
        (before, _) => before,
    };
    let is_chosen = |snapshot: &Snapshot| match &versions {
        Some(Value::List(versions)) => versions.contains(&int(snapshot.id)),
        _ => before.is_some_and(|before| snapshot.time < before),
    };
    Ok(listings::of_commits(&expire::run(
        &transaction.lake,
        &is_chosen,
        arguments.flag("dry_run")?,
    )?))
}

pub fn cleanup_old_files(call: Call) -> Result<Listing> {
    removal(call, cleanup::old_files)
}

pub fn delete_orphaned_files(call: Call) -> Result<Listing> {
    removal(call, cleanup::orphans)
}

fn removal(
    call: Call,
    remove: fn(&Lake, Option<i64>, bool) -> Result<Vec<String>>,
) -> Result<Listing> {
    let Call { transaction, arguments, .. } = call;
    arguments.expect_none()?;
    let before = match (arguments.time("older_than")?, arguments.flag("cleanup_all")?) {
        (Some(_), true) => bail!(Binder, "give older_than or cleanup_all, not both"),
        (None, true) => Some(i64::MAX),
        (before, false) => before,
    };
    let paths = remove(&transaction.lake, before, arguments.flag("dry_run")?)?;
    Ok(Listing::new(
        &[("path", Varchar)],
        &paths.iter().map(|path| vec![Value::text(path)]).collect_vec(),
    ))
}
