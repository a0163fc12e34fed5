use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub const MAX_DECIMAL_PRECISION: u8 = 38;

/// A logical type. How wide its values are stored is up to each vector.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DataType {
    /// The type of a bare `NULL`.
    Null,
    Boolean,
    TinyInt,
    SmallInt,
    Integer,
    BigInt,
    HugeInt,
    UTinyInt,
    USmallInt,
    UInteger,
    UBigInt,
    /// Held as a double that is rounded to single precision after each step.
    Float,
    Double,
    /// Held as the value times ten to the `scale`.
    Decimal {
        precision: u8,
        scale: u8,
    },
    Varchar,
    Json,
    Blob,
    /// Held as an integer with the top bit flipped, so that it sorts like its text.
    Uuid,
    /// Days since 1970-01-01.
    Date,
    /// Microseconds since midnight.
    Time,
    /// Microseconds since 1970-01-01.
    Timestamp,
    /// Nanoseconds since 1970-01-01.
    TimestampNs,
    /// Microseconds since 1970-01-01 UTC.
    TimestampTz,
    Interval,
    /// Held as the label's position.
    Enum(Arc<[Arc<str>]>),
    List(Arc<DataType>),
    Struct(Arc<[Field]>),
    /// Held as a list of `STRUCT(key, value)`.
    Map(Arc<DataType>, Arc<DataType>),
}

/// The types that have no parameters, with their names.
static PLAIN_TYPES: [(DataType, &str); 23] = [
    (DataType::Null, "\"NULL\""),
    (DataType::Boolean, "BOOLEAN"),
    (DataType::TinyInt, "TINYINT"),
    (DataType::SmallInt, "SMALLINT"),
    (DataType::Integer, "INTEGER"),
    (DataType::BigInt, "BIGINT"),
    (DataType::HugeInt, "HUGEINT"),
    (DataType::UTinyInt, "UTINYINT"),
    (DataType::USmallInt, "USMALLINT"),
    (DataType::UInteger, "UINTEGER"),
    (DataType::UBigInt, "UBIGINT"),
    (DataType::Float, "FLOAT"),
    (DataType::Double, "DOUBLE"),
    (DataType::Varchar, "VARCHAR"),
    (DataType::Json, "JSON"),
    (DataType::Blob, "BLOB"),
    (DataType::Uuid, "UUID"),
    (DataType::Date, "DATE"),
    (DataType::Time, "TIME"),
    (DataType::Timestamp, "TIMESTAMP"),
    (DataType::TimestampNs, "TIMESTAMP_NS"),
    (DataType::TimestampTz, "TIMESTAMP WITH TIME ZONE"),
    (DataType::Interval, "INTERVAL"),
];

/// The kind of [`Value`](crate::Value), and of vector, that holds a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Int,
    Float,
    Bytes,
    Interval,
    List,
    Struct,
}

/// A named, typed member of a struct, a table or a result.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub ty: DataType,
}

impl Field {
    pub fn new(name: impl Into<String>, ty: DataType) -> Field {
        Field { name: name.into(), ty }
    }
}

impl DataType {
    /// The type without parameters that is displayed as `name`.
    pub fn plain(name: &str) -> Option<DataType> {
        PLAIN_TYPES.iter().find(|(_, own)| *own == name).map(|(ty, _)| ty.clone())
    }

    pub fn list(element: DataType) -> DataType {
        DataType::List(Arc::new(element))
    }

    pub fn storage(&self) -> Storage {
        match self {
            DataType::Float | DataType::Double => Storage::Float,
            DataType::Varchar | DataType::Json | DataType::Blob => Storage::Bytes,
            DataType::Interval => Storage::Interval,
            DataType::List(_) | DataType::Map(..) => Storage::List,
            DataType::Struct(_) => Storage::Struct,
            _ => Storage::Int,
        }
    }

    /// How many levels of lists, structs and maps it has.
    pub fn depth(&self) -> usize {
        match self {
            DataType::Struct(fields) => {
                1 + fields.iter().map(|it| it.ty.depth()).max().unwrap_or(0)
            }
            _ => self.element().map_or(0, |element| 1 + element.depth()),
        }
    }

    /// The type of a list's elements, or of a map's entries.
    pub fn element(&self) -> Option<DataType> {
        match self {
            DataType::List(element) => Some(DataType::clone(element)),
            DataType::Map(key, value) => Some(DataType::Struct(Arc::new([
                Field::new("key", DataType::clone(key)),
                Field::new("value", DataType::clone(value)),
            ]))),
            _ => None,
        }
    }

    pub fn is_integer(&self) -> bool {
        use DataType::*;
        matches!(self, TinyInt | SmallInt | Integer | BigInt | HugeInt)
            || matches!(self, UTinyInt | USmallInt | UInteger | UBigInt)
    }

    pub fn is_float(&self) -> bool {
        self.storage() == Storage::Float
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integer() || self.is_float() || matches!(self, DataType::Decimal { .. })
    }

    /// The number of digits after the point of a decimal, and zero for every other type.
    pub fn scale(&self) -> u8 {
        match self {
            DataType::Decimal { scale, .. } => *scale,
            _ => 0,
        }
    }

    /// The integers that a type of [`Storage::Int`] may hold.
    pub fn int_range(&self) -> Option<RangeInclusive<i128>> {
        use DataType::*;
        let signed = |bits: u32| i128::MIN >> (128 - bits)..=i128::MAX >> (128 - bits);
        let unsigned = |bits: u32| 0..=(1 << bits) - 1;
        Some(match self {
            Null | Boolean => 0..=1,
            TinyInt => signed(8),
            SmallInt => signed(16),
            Integer | Date => signed(32),
            BigInt | Time | Timestamp | TimestampNs | TimestampTz => signed(64),
            HugeInt | Uuid => signed(128),
            UTinyInt => unsigned(8),
            USmallInt => unsigned(16),
            UInteger => unsigned(32),
            UBigInt => unsigned(64),
            Decimal { precision, .. } => {
                let largest = 10_i128.pow(u32::from(*precision)) - 1;
                -largest..=largest
            }
            Enum(labels) => 0..=labels.len() as i128 - 1,
            _ => return None,
        })
    }

    /// Whether values that compare equal cannot be told apart by any function. The two zeros of a
    /// float can, and so can one month and thirty days.
    pub fn equal_means_identical(&self) -> bool {
        match self {
            DataType::Float | DataType::Double | DataType::Interval => false,
            DataType::List(element) => element.equal_means_identical(),
            DataType::Map(key, value) => {
                key.equal_means_identical() && value.equal_means_identical()
            }
            DataType::Struct(fields) => fields.iter().all(|field| field.ty.equal_means_identical()),
            _ => true,
        }
    }

    /// Whether every value converts to `target` exactly, and so in the same order.
    pub fn widens_to(&self, target: &DataType) -> bool {
        let is_exact = |ty: &DataType| ty.is_numeric() && !ty.is_float();
        let scaled_range = || {
            let factor = 10_i128.pow(u32::from(target.scale().checked_sub(self.scale())?));
            let range = self.int_range()?;
            Some([range.start().checked_mul(factor)?, range.end().checked_mul(factor)?])
        };
        let fits = |room: RangeInclusive<i128>| {
            scaled_range().is_some_and(|ends| ends.iter().all(|end| room.contains(end)))
        };
        match (self, target) {
            (DataType::Null, _) | (DataType::Float, DataType::Double) => true,
            _ if self == target => true,
            (_, DataType::Double) if self.is_integer() => fits(-(1 << 53)..=1 << 53),
            _ => is_exact(self) && is_exact(target) && target.int_range().is_some_and(fits),
        }
    }

    /// Whether a cast to `target` may raise an error. It errs towards yes.
    pub fn cast_can_fail(&self, target: &DataType) -> bool {
        !(self.widens_to(target)
            || *target == DataType::Varchar
            || (self.is_numeric() && matches!(target, DataType::Double | DataType::Boolean)))
    }
}

fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            DataType::Decimal { precision, scale } => write!(f, "DECIMAL({precision},{scale})"),
            DataType::List(element) => write!(f, "{element}[]"),
            DataType::Map(key, value) => write!(f, "MAP({key}, {value})"),
            DataType::Enum(labels) => {
                let quoted = labels.iter().map(|label| format!("'{}'", label.replace('\'', "''")));
                write!(f, "ENUM({})", quoted.collect::<Vec<_>>().join(", "))
            }
            DataType::Struct(fields) if fields.iter().all(|field| field.name.is_empty()) => {
                let members = fields.iter().map(|field| field.ty.to_string());
                write!(f, "TUPLE({})", members.collect::<Vec<_>>().join(", "))
            }
            DataType::Struct(fields) => {
                let members = fields.iter().map(|field| match &field.name {
                    name if is_plain_name(name) => format!("{name} {}", field.ty),
                    name => format!("\"{}\" {}", name.replace('"', "\"\""), field.ty),
                });
                write!(f, "STRUCT({})", members.collect::<Vec<_>>().join(", "))
            }
            plain => {
                let found = PLAIN_TYPES.iter().find(|(ty, _)| ty == plain);
                f.write_str(found.expect("every other type is plain").1)
            }
        }
    }
}
