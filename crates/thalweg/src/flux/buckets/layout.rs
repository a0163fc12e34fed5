//! Which of a table's columns are its time, its tags and its fields.
//!
//! Comments record that: a column's is `time`, `tag` or `field`, and a table's `measurement`. Flux
//! tells apart names that SQL does not, so where the SQL name had to differ the comment goes on
//! with `named` and the true one. Without a comment, text is a tag and all else a field.

use std::sync::Arc;

use thalweg_plan::{ColumnDefinition, DataType, Storage, TableDefinition};

use crate::catalog::{Entry, Object};

pub const MEASUREMENT: &str = "measurement";
pub const TIME: &str = "time";
pub const TAG: &str = "tag";
pub const FIELD: &str = "field";

/// Flux gives these columns their meanings, so no tag can have such a name.
pub const RESERVED: [&str; 6] = ["_measurement", "_field", "_value", "_time", "_start", "_stop"];

/// Columns go by their positions. Tags and fields are in the order of their names.
pub struct Layout {
    pub entry: Arc<Entry>,
    pub definition: Arc<TableDefinition>,
    pub measurement: String,
    pub time: usize,
    pub tags: Vec<(String, usize)>,
    pub fields: Vec<(String, usize)>,
}

pub fn comment(role: &str, name: &str, sql_name: &str) -> String {
    if name == sql_name { role.into() } else { format!("{role} named {name}") }
}

/// The true name, if the comment gives this role.
fn name_as<'a>(role: &str, comment: &'a Option<String>, sql_name: &'a str) -> Option<&'a str> {
    match comment.as_deref()?.strip_prefix(role)? {
        "" => Some(sql_name),
        rest => rest.strip_prefix(" named "),
    }
}

impl Layout {
    /// `None` unless it is a table with a time.
    pub fn of(entry: Arc<Entry>) -> Option<Layout> {
        let definition = match &entry.object {
            Object::Table(table) => table.data.definition().clone(),
            Object::AttachedTable(definition) => definition.clone(),
            _ => return None,
        };
        let columns = definition.columns.iter().enumerate();
        let times = columns.clone().filter(|(_, column)| is_time(&column.ty));
        let (time, _) = times.min_by_key(|(_, column)| {
            let is_named = ["time", "_time"].iter().any(|it| column.name.eq_ignore_ascii_case(it));
            (column.comment.as_deref() != Some(TIME), !is_named)
        })?;

        let (mut tags, mut fields) = (Vec::new(), Vec::new());
        for (at, ColumnDefinition { name, ty, comment, .. }) in
            columns.filter(|(at, _)| *at != time)
        {
            let is_text = matches!(ty, DataType::Varchar | DataType::Enum(_) | DataType::Uuid);
            match (name_as(TAG, comment, name), name_as(FIELD, comment, name)) {
                (Some(name), _) => tags.push((name.to_owned(), at)),
                (_, Some(name)) => fields.push((name.to_owned(), at)),
                _ if is_text && !RESERVED.contains(&&**name) => tags.push((name.clone(), at)),
                _ if matches!(ty.storage(), Storage::List | Storage::Struct) => {}
                _ => fields.push((name.clone(), at)),
            }
        }
        tags.sort();
        fields.sort();
        let own = &*entry.name.name;
        let measurement = name_as(MEASUREMENT, &definition.comment, own).unwrap_or(own).to_owned();
        Some(Layout { entry, definition, measurement, time, tags, fields })
    }
}

fn is_time(ty: &DataType) -> bool {
    matches!(
        ty,
        DataType::TimestampNs | DataType::Timestamp | DataType::TimestampTz | DataType::Date
    )
}
