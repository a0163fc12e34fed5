//! What a lake tells of its history, its files and its options.

use std::sync::Arc;

use itertools::Itertools;
use thalweg_functions::parse;
use thalweg_plan::DataType::{self, BigInt, Blob, TimestampTz, UBigInt, Varchar};
use thalweg_plan::{Field, Moment, Result, Value, bail};
use thalweg_vector::Batch;

use super::{Call, Listing, int, optional};
use crate::Lake;
use crate::catalog::changes::Change;
use crate::catalog::inlined::decode_column;
use crate::catalog::options::{self, Setting};
use crate::catalog::snapshots::{self, Commit};
use crate::catalog::sql::{Dialect, quoted};
use crate::model::LiveFile;

pub fn snapshots(Call { transaction, arguments, .. }: Call) -> Result<Listing> {
    arguments.expect_none()?;
    let mut sql = transaction.lake.pool.connect()?;
    Ok(of_commits(&snapshots::between(&mut *sql, 0, transaction.snapshot.id)?))
}

pub fn of_commits(commits: &[Commit]) -> Listing {
    let changes = DataType::Map(Arc::new(Varchar), Arc::new(DataType::list(Varchar)));
    let fields = [
        ("snapshot_id", BigInt),
        ("snapshot_time", TimestampTz),
        ("schema_version", BigInt),
        ("changes", changes),
        ("author", Varchar),
        ("commit_message", Varchar),
        ("commit_extra_info", Varchar),
    ];
    let row = |Commit { snapshot, changes, message }: &Commit| {
        let texts = [&message.author, &message.message, &message.extra_info];
        let texts = texts.map(|text| optional(text.as_deref(), Value::text));
        let own =
            [int(snapshot.id), int(snapshot.time), int(snapshot.schema_version), by_kind(changes)];
        own.into_iter().chain(texts).collect()
    };
    Listing::new(&fields, &commits.iter().map(row).collect_vec())
}

/// A map from each kind of change to the names or ids that it concerns.
fn by_kind(changes: &[Change]) -> Value {
    let shown = |name: &str| {
        let is_plain = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if is_plain { name.into() } else { quoted(name) }
    };
    let subject = |change: &Change| match change {
        Change::CreatedSchema(text) | Change::Unknown(text) => Value::text(text),
        Change::Created(_, schema, name) => {
            Value::text(&format!("{}.{}", shown(schema), shown(name)))
        }
        Change::Did(_, id) => Value::text(&id.to_string()),
    };
    let entry = |key| {
        let subjects = changes.iter().filter(|change| change.words().1 == key).map(subject);
        Value::Struct([Value::text(key), Value::List(subjects.collect())].into())
    };
    Value::List(changes.iter().map(|change| change.words().1).unique().map(entry).collect())
}

pub fn current_snapshot(Call { transaction, arguments, .. }: Call) -> Result<Listing> {
    arguments.expect_none()?;
    Ok(Listing::new(&[("id", UBigInt)], &[vec![int(transaction.snapshot.id)]]))
}

pub fn last_committed_snapshot(Call { transaction, arguments, .. }: Call) -> Result<Listing> {
    arguments.expect_none()?;
    Ok(Listing::new(&[("id", UBigInt)], &[vec![optional(transaction.lake.last_committed(), int)]]))
}

pub fn table_info(Call { transaction, arguments, .. }: Call) -> Result<Listing> {
    arguments.expect_none()?;
    let fields = [
        ("table_name", Varchar),
        ("schema_id", BigInt),
        ("table_id", BigInt),
        ("table_uuid", DataType::Uuid),
        ("file_count", BigInt),
        ("file_size_bytes", BigInt),
        ("delete_file_count", BigInt),
        ("delete_file_size_bytes", BigInt),
    ];
    let mut rows = Vec::new();
    for table in transaction.base.clone().own_tables().filter(|it| it.check_readable().is_ok()) {
        let files = transaction.lake.version_at(table, transaction.snapshot.id)?.base()?.files;
        let deletes = files.iter().filter_map(|file| file.delete_file.as_ref());
        rows.push(vec![
            Value::text(&table.name),
            int(table.schema),
            int(table.id),
            optional(parse::uuid(table.uuid.as_bytes()), Value::Int),
            int(files.len()),
            int(files.iter().map(|file| file.data.bytes).sum::<u64>()),
            int(deletes.clone().count()),
            int(deletes.map(|file| file.bytes).sum::<u64>()),
        ]);
    }
    Ok(Listing::new(&fields, &rows))
}

pub fn list_files(Call { transaction, arguments, .. }: Call) -> Result<Listing> {
    arguments.expect(1..=1, "a table's name")?;
    let moment = match (arguments.count("snapshot_version")?, arguments.time("snapshot_time")?) {
        (Some(_), Some(_)) => bail!(Binder, "give snapshot_version or snapshot_time, not both"),
        (version, time) => version.map(|it| Moment::Version(it as i64)).or(time.map(Moment::Time)),
    };
    let mut past = moment.map(|moment| transaction.lake.begin_at(moment)).transpose()?;
    let transaction = past.as_mut().unwrap_or(transaction);
    let table = transaction
        .table(&arguments.schema("schema")?, &arguments.text_at(0).unwrap_or_default())?;
    let version = transaction.version(&table)?;

    let fields = [
        ("data_file", Varchar),
        ("data_file_size_bytes", UBigInt),
        ("data_file_footer_size", UBigInt),
        ("data_file_encryption_key", Blob),
        ("delete_file", Varchar),
        ("delete_file_size_bytes", UBigInt),
        ("delete_file_footer_size", UBigInt),
        ("delete_file_encryption_key", Blob),
    ];
    let describe = |path: &str, bytes: u64, footer: Option<u64>| {
        vec![Value::text(path), int(bytes), optional(footer, int), Value::Null]
    };
    let row = |LiveFile { data, delete_file, .. }: &LiveFile| {
        let deletes = delete_file.as_ref().map(|it| describe(&it.path, it.bytes, it.footer_bytes));
        [
            describe(&data.path, data.bytes, data.footer_bytes),
            deletes.unwrap_or(vec![Value::Null; 4]),
        ]
        .concat()
    };
    Ok(Listing::new(&fields, &version.contents()?.files.iter().map(row).collect_vec()))
}

pub fn options(Call { transaction, arguments, .. }: Call) -> Result<Listing> {
    arguments.expect_none()?;
    let objects = &transaction.objects;
    let row = |Setting { key, value, scope, scope_id }: Setting| {
        let table = |id| {
            objects
                .tables
                .get(&id)
                .map(|it| format!("{}.{}", objects.schema_name(it.schema), it.name))
        };
        let entry = match scope_id {
            Some(id) => Some(table(id).or_else(|| Some(objects.schemas.get(&id)?.name.clone()))?),
            None => None,
        };
        let scope = scope.map_or("GLOBAL".into(), |scope| scope.to_uppercase());
        let texts =
            [Some(&*key), options::description(&key), Some(&value), Some(&scope), entry.as_deref()];
        Some(Vec::from(texts.map(|text| optional(text, Value::text))))
    };
    let settings = transaction.lake.options()?.0.into_iter().sorted_by(|a, b| a.key.cmp(&b.key));
    let fields =
        ["option_name", "description", "value", "scope", "scope_entry"].map(|it| (it, Varchar));
    Ok(Listing::new(&fields, &settings.filter_map(row).collect_vec()))
}

pub fn settings(Call { transaction, arguments, .. }: Call) -> Result<Listing> {
    arguments.expect_none()?;
    let kind = match transaction.lake.pool.dialect() {
        Dialect::Sqlite => "sqlite",
        Dialect::Postgres => "postgres",
    };
    let row = [kind, env!("CARGO_PKG_VERSION"), &transaction.lake.data_path].map(Value::text);
    let fields = ["catalog_type", "extension_version", "data_path"].map(|it| (it, Varchar));
    Ok(Listing::new(&fields, &[row.into()]))
}

/// One of the catalog's own tables as it is now, or with `with_rows` unset only its columns.
pub fn metadata_table(lake: &Lake, name: &str, with_rows: bool) -> Result<Option<Listing>> {
    let (name, mut sql) = (name.to_ascii_lowercase(), lake.pool.connect()?);
    let columns = if name.starts_with("ducklake_") { sql.columns(&name)? } else { Vec::new() };
    if columns.is_empty() {
        return Ok(None);
    }
    let rows = if with_rows {
        sql.query(&format!("SELECT * FROM {}", quoted(&name)), &[])?
    } else {
        Vec::new()
    };
    let (mut fields, mut vectors) = (Vec::new(), Vec::new());
    for (at, (name, declared)) in columns.into_iter().enumerate() {
        let ty = match declared.to_lowercase().as_str() {
            "bigint" | "integer" | "smallint" => BigInt,
            "boolean" => DataType::Boolean,
            "timestamp with time zone" => TimestampTz,
            "uuid" => DataType::Uuid,
            "blob" | "bytea" => Blob,
            _ => Varchar,
        };
        // Here text is plain in either catalog.
        let dialect = if ty == Blob { sql.dialect() } else { Dialect::Sqlite };
        vectors.push(decode_column(rows.iter().map(|row| &row[at]), &ty, dialect)?);
        fields.push(Field::new(name, ty));
    }
    Ok(Some(Listing { fields, batches: vec![Batch::new(vectors, rows.len())] }))
}
