//! Partition transforms: the keys of rows that are written, and the files that a scan can skip.

use foldhash::{HashMap, HashSet};
use murmur3::murmur3_32_of_slice;
use thalweg_exec::Pruner;
use thalweg_files::folder_name;
use thalweg_plan::calendar::{CivilDate, INFINITE_DATE, INFINITE_TIMESTAMP, MICROS_PER_DAY};
use thalweg_plan::{DataType, Result, Transform, Value, bail};
use thalweg_vector::{Data, Ints, Mask, Vector};

use crate::model::{Column, ObjectId, Partition, PartitionKey};

/// File systems allow a name 255 bytes. Only the catalog's values count, so a name may be cut.
const LONGEST_FOLDER: usize = 200;

/// The key of each of a column's `values`. All but the identity's are integers.
pub fn partition_keys(transform: &Transform, column: &Column, values: &Vector) -> Result<Vector> {
    let keys: Vector = match transform {
        Transform::Identity => return Ok(values.clone()),
        Transform::Unknown(name) => {
            bail!(NotImplemented, "the partition transform {name} is not supported")
        }
        Transform::Bucket(count) => {
            let bucket = |hash: u32| ((hash & i32::MAX as u32) % count) as i32;
            Ints::narrowed(hashes(column, values).into_iter().map(bucket).collect::<Vec<_>>())
                .into()
        }
        calendar => calendar_fields(calendar, column, values)?,
    };
    Ok(keys.with_validity(values.validity()))
}

/// An infinite date has no fields.
fn calendar_fields(field: &Transform, column: &Column, values: &Vector) -> Result<Vector> {
    let (per_day, infinity) = match column.ty {
        DataType::Date => (1, INFINITE_DATE),
        DataType::Timestamp | DataType::TimestampTz => (MICROS_PER_DAY, INFINITE_TIMESTAMP),
        DataType::TimestampNs => (1000 * MICROS_PER_DAY, INFINITE_TIMESTAMP),
        DataType::Time if *field == Transform::Hour => (MICROS_PER_DAY, INFINITE_TIMESTAMP),
        _ => bail!(
            Binder,
            "cannot partition by {field} of \"{}\", which is {}",
            column.name,
            column.ty
        ),
    };
    let of = |&ticks: &i64| {
        let date = || CivilDate::from_days(ticks.div_euclid(per_day));
        match field {
            Transform::Year => date().year,
            Transform::Month => date().month,
            Transform::Day => date().day,
            _ => 24 * ticks.rem_euclid(per_day) / per_day,
        }
    };
    let ints = values.ints();
    let ticks = ints.as_width::<i64>();
    let finite = Mask::from_fn(ticks.len(), |row| ticks[row].unsigned_abs() < infinity as u64);
    let fields = Ints::narrowed(ticks.iter().map(of).collect::<Vec<_>>());
    Ok(Vector::from(fields).with_validity(Some(&finite)))
}

/// DuckLake's hash, which is Iceberg's for some types only.
fn hashes(column: &Column, values: &Vector) -> Vec<u32> {
    let hash = |bytes: &[u8]| murmur3_32_of_slice(bytes, 0);
    match values.flat().data() {
        Data::Strings(strings) => strings.iter().map(hash).collect(),
        // Adding zero turns -0.0 into 0.0.
        Data::Floats(floats) => floats.iter().map(|it| hash(&(it + 0.0).to_le_bytes())).collect(),
        Data::Ints(ints) if is_hashed_as_word(&column.ty) => {
            let unit = match column.stored_type.as_str() {
                "timestamp_s" => 1_000_000,
                "timestamp_ms" => 1000,
                _ => 1,
            };
            ints.as_width::<i64>().iter().map(|it| hash(&(it / unit).to_le_bytes())).collect()
        }
        _ => {
            values.values().map(|it| hash(it.display(&column.ty).to_string().as_bytes())).collect()
        }
    }
}

fn is_hashed_as_word(ty: &DataType) -> bool {
    use DataType::*;
    is_signed_word(ty)
        || matches!(ty, Boolean | Date | Time | Timestamp | TimestampNs | TimestampTz)
        || matches!(ty, Decimal { precision: ..=18, .. })
}

fn is_signed_word(ty: &DataType) -> bool {
    matches!(ty, DataType::TinyInt | DataType::SmallInt | DataType::Integer | DataType::BigInt)
}

/// A key as the catalog and the folders spell it.
pub(crate) fn key_text(transform: &Transform, column: &Column, key: &Value) -> Option<String> {
    let ty = if *transform == Transform::Identity { &column.ty } else { &DataType::BigInt };
    (!key.is_null()).then(|| key.display(ty).to_string())
}

/// What stands before the `=` in each key's folder, as DuckDB has it.
pub(super) fn folder_keys(keys: &[(&Transform, &Column)]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for (transform, column) in keys {
        let name = match transform {
            Transform::Identity => column.name.clone(),
            Transform::Bucket(_) => "bucket".into(),
            calendar => calendar.to_string(),
        };
        names.push(if names.contains(&name) { format!("{name}_{}", column.name) } else { name });
    }
    names
}

/// One folder with its slash, whatever the key and the value hold.
pub(super) fn folder(key: &str, value: Option<&str>) -> String {
    let mut name = folder_name(key, value);
    if name.len() > LONGEST_FOLDER {
        // Not within an escape.
        let escape = name[LONGEST_FOLDER - 2..LONGEST_FOLDER].find('%');
        name.truncate(escape.map_or(LONGEST_FOLDER, |at| LONGEST_FOLDER - 2 + at));
    }
    name + "/"
}

/// Rules out files by their keys, where a minimum and a maximum cannot: a bucket holds values from
/// all over, and so does a month without a year.
pub(crate) struct PartitionFilter<'a> {
    columns: &'a [Column],
    pruner: &'a dyn Pruner,
    /// By spec, and then by key.
    tests: HashMap<ObjectId, Vec<Option<KeyTest>>>,
}

struct KeyTest {
    position: usize,
    /// The keys of the only values that can pass, if there are few.
    allowed: Option<HashSet<i64>>,
    /// The function that gives the key, if it is a calendar field.
    function: Option<String>,
}

impl<'a> PartitionFilter<'a> {
    pub fn new(columns: &'a [Column], pruner: &'a dyn Pruner) -> PartitionFilter<'a> {
        PartitionFilter { columns, pruner, tests: HashMap::default() }
    }

    pub fn may_match(&mut self, partition: &Partition) -> bool {
        let PartitionFilter { columns, pruner, tests } = self;
        let keys = partition.spec.keys.iter();
        let tests = tests.entry(partition.spec.id);
        let tests =
            tests.or_insert_with(|| keys.map(|key| KeyTest::new(key, columns, *pruner)).collect());
        tests.iter().zip(&partition.values).all(|(test, text)| {
            let Some(test) = test else { return true };
            let Some(key) = text.as_ref().and_then(|text| text.parse().ok()) else { return true };
            test.allowed.as_ref().is_none_or(|allowed| allowed.contains(&key))
                && test
                    .function
                    .as_ref()
                    .is_none_or(|it| pruner.may_match_date_part(test.position, it, key))
        })
    }
}

impl KeyTest {
    fn new(key: &PartitionKey, columns: &[Column], pruner: &dyn Pruner) -> Option<KeyTest> {
        let mut tested = pruner.columns().iter().copied();
        let position = tested.find(|&at| columns.get(at).is_some_and(|it| it.id == key.column))?;
        let column = &columns[position];
        let is_bucket = match key.transform {
            Transform::Identity | Transform::Unknown(_) => return None,
            Transform::Bucket(_) if !has_stable_hash(column) => return None,
            Transform::Bucket(_) => true,
            // The fields are those of the writer's time zone, which is not recorded.
            _ if column.ty == DataType::TimestampTz => return None,
            _ => false,
        };
        let allowed = pruner.values(position).and_then(|values| {
            let values = Vector::from_values(&column.ty, &values);
            let keys = partition_keys(&key.transform, column, &values).ok()?;
            keys.values().map(|key| Some(key.as_int()? as i64)).collect()
        });
        Some(KeyTest {
            position,
            allowed,
            function: (!is_bucket).then(|| key.transform.to_string()),
        })
    }
}

/// Whether equal values hash alike, under every type that the column has had. NaNs differ in their
/// bits, equal intervals in their text, and a `HUGEINT` from what DuckDB stores of it.
pub(super) fn has_stable_hash(column: &Column) -> bool {
    let Column { ty, earlier_types, stored_type, .. } = column;
    // An earlier type that equals `ty` had another unit, as `timestamp_s` has.
    let is_unchanged = earlier_types.iter().all(|it| is_signed_word(it) && is_signed_word(ty));
    is_unchanged
        && ty.equal_means_identical()
        && *ty != DataType::HugeInt
        && column.children.is_empty()
        && stored_type != "timetz"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::parse_bound;

    #[test]
    fn hashes_are_duckdbs() {
        let decimal = |precision| DataType::Decimal { precision, scale: 2 };
        for (text, ty, expected) in [
            ("34", DataType::Integer, 2_017_239_379),
            ("2017-11-16", DataType::Date, -653_330_422),
            ("14.20", decimal(9), -622_427_183),
            ("-0.0", DataType::Double, 1_669_671_676),
            ("iceberg", DataType::Varchar, 1_210_000_089),
            ("34", DataType::UInteger, -427_558_391),
            ("14.20", decimal(38), -1_660_625_346),
        ] {
            let values = Vector::from_values(&ty, [&parse_bound(text, &ty).unwrap()]);
            let column = crate::data::columns::bookkeeping(1, "c", ty);
            assert_eq!(hashes(&column, &values)[0] as i32, expected, "{text} as {}", column.ty);
        }
    }

    #[test]
    fn buckets_are_not_trusted_once_the_unit_has_changed() {
        let mut column = crate::data::columns::bookkeeping(1, "c", DataType::Timestamp);
        assert!(has_stable_hash(&column));
        column.earlier_types.push(DataType::Timestamp);
        assert!(!has_stable_hash(&column));
    }

    #[test]
    fn no_value_leaves_its_folder() {
        assert_eq!(folder("a/b", Some("../x")), "a%2Fb=..%2Fx/");
        assert_eq!(folder("k", Some(&"é".repeat(999))), format!("k={}/", "%C3%A9".repeat(33)));
    }
}
