//! From the names of types to types.

use std::sync::Arc;

use foldhash::HashSet;
use thalweg_plan::{DataType, Field, MAX_DECIMAL_PRECISION, Result, bail, error, with_stack};

use super::{Binder, unsupported};
use crate::ast::{Ident, Path, TypeName};
use crate::limits::{MAX_TYPE_DEPTH, MAX_TYPE_SIZE};

#[rustfmt::skip]
const NAMES: &[(&[&str], DataType)] = &[
    (&["integer", "int", "int4", "int32", "integral", "signed"], DataType::Integer),
    (&["varchar", "text", "string", "char", "bpchar", "nvarchar"], DataType::Varchar),
    (&["date"], DataType::Date),
    (&["decimal", "dec", "numeric"], DataType::Decimal { precision: 18, scale: 3 }),
    (&["bigint", "int8", "int64", "long", "oid"], DataType::BigInt),
    (&["double", "float8"], DataType::Double),
    (&["float", "float4", "real"], DataType::Float),
    (&["boolean", "bool", "logical"], DataType::Boolean),
    (&["tinyint", "int1"], DataType::TinyInt),
    (&["smallint", "int2", "int16", "short"], DataType::SmallInt),
    (&["hugeint", "int128"], DataType::HugeInt),
    (&["utinyint", "uint8"], DataType::UTinyInt),
    (&["usmallint", "uint16"], DataType::USmallInt),
    (&["uinteger", "uint32"], DataType::UInteger),
    (&["ubigint", "uint64"], DataType::UBigInt),
    (&["timestamp", "datetime", "timestamp_us"], DataType::Timestamp),
    (&["timestamp_ns"], DataType::TimestampNs),
    (&["timestamptz", "timestamp with time zone"], DataType::TimestampTz),
    (&["time"], DataType::Time),
    (&["interval"], DataType::Interval),
    (&["blob", "bytea", "binary", "varbinary"], DataType::Blob),
    (&["uuid", "guid"], DataType::Uuid),
    (&["json"], DataType::Json),
    (&["null"], DataType::Null),
];

#[rustfmt::skip]
const UNSUPPORTED: &[&str] = &[
    "bignum", "bit", "bitstring", "geometry", "time with time zone", "time_ns", "timestamp_ms",
    "timestamp_s", "timestamptz_ns", "timetz", "uhugeint", "uint128", "variant", "varint",
];

impl Binder<'_> {
    pub(super) fn data_type(&self, name: &TypeName) -> Result<DataType> {
        let inner = |name| with_stack(|| self.data_type(name));
        let ty = match name {
            TypeName::Named(name, modifiers) => {
                self.named_type(name, modifiers).map_err(|error| error.at(name.span()))?
            }
            TypeName::List(element, None) => DataType::list(inner(element)?),
            TypeName::List(element, Some(_)) => {
                let hint = format!("use a list: {element}[]");
                return Err(unsupported("an array of fixed size").with_hint(hint));
            }
            TypeName::Map(key, value) => DataType::Map(inner(key)?.into(), inner(value)?.into()),
            TypeName::Struct(fields) => {
                check_unique(
                    fields.iter().map(|(name, _)| name).filter(|name| !name.text.is_empty()),
                    "field",
                )?;
                let field = |(name, ty): &(Ident, _)| {
                    Ok(Field::new(&name.text, with_stack(|| self.data_type(ty))?))
                };
                DataType::Struct(fields.iter().map(field).collect::<Result<_>>()?)
            }
            TypeName::Enum(labels) => enum_of(labels.iter().map(|label| label.text.as_str()))?,
        };
        check_size(&ty).map(|()| ty)
    }

    fn named_type(&self, path: &Path, modifiers: &[u64]) -> Result<DataType> {
        let name = path.last();
        let is_among = |names: &[&str]| names.iter().any(|known| name.is(known));
        let built_in = NAMES.iter().find(|(names, _)| is_among(names)).map(|(_, ty)| ty.clone());
        let Some(ty) = built_in.or_else(|| self.context.catalog.find_type(&path.to_name())) else {
            if is_among(UNSUPPORTED) {
                return Err(unsupported(&format!("the type {}", name.text.to_uppercase())));
            }
            let error = error!(Catalog, "type \"{}\" does not exist", name.text);
            return Err(error.suggest(&name.text, NAMES.iter().flat_map(|(names, _)| *names)));
        };
        Ok(match (&ty, modifiers) {
            // As in DuckDB, a length does not limit text.
            (_, []) | (DataType::Varchar, [_]) => ty,
            (DataType::Decimal { .. }, [precision]) => decimal(*precision, 0)?,
            (DataType::Decimal { .. }, [precision, scale]) => decimal(*precision, *scale)?,
            (DataType::Float, [1..=24]) => DataType::Float,
            (DataType::Float, [25..=53]) => DataType::Double,
            (DataType::Timestamp | DataType::TimestampTz | DataType::Time, [4..=6]) => ty,
            (DataType::Timestamp, [7..=9]) => DataType::TimestampNs,
            _ => {
                let written = TypeName::Named(path.clone(), modifiers.into());
                return Err(unsupported(&format!("the type {written}")));
            }
        })
    }
}

/// Each step of a query can wrap a type or double it, and all later work on the type recurses.
pub(super) fn check_size(ty: &DataType) -> Result<()> {
    fn size(ty: &DataType, depth: usize) -> Option<usize> {
        let inner = |ty| size(ty, depth + 1);
        let parts = match ty {
            _ if depth > MAX_TYPE_DEPTH => return None,
            DataType::List(element) => inner(element)?,
            DataType::Map(key, value) => inner(key)? + inner(value)?,
            DataType::Struct(fields) => {
                fields.iter().map(|field| inner(&field.ty)).sum::<Option<_>>()?
            }
            _ => 0,
        };
        (parts <= MAX_TYPE_SIZE).then_some(parts + 1)
    }
    if size(ty, 0).is_none() {
        bail!(
            Binder,
            "the type exceeds the limit of {MAX_TYPE_DEPTH} levels or {MAX_TYPE_SIZE} fields"
        );
    }
    Ok(())
}

fn decimal(precision: u64, scale: u64) -> Result<DataType> {
    if !(1..=MAX_DECIMAL_PRECISION.into()).contains(&precision) {
        bail!(Binder, "a DECIMAL's precision must be from 1 to {MAX_DECIMAL_PRECISION}");
    }
    if scale > precision {
        bail!(Binder, "a DECIMAL's scale cannot be greater than its precision");
    }
    Ok(DataType::Decimal { precision: precision as u8, scale: scale as u8 })
}

pub(super) fn enum_of<'a>(labels: impl Iterator<Item = &'a str>) -> Result<DataType> {
    let labels: Arc<[Arc<str>]> = labels.map(Arc::from).collect();
    let mut seen = HashSet::default();
    if let Some(repeated) = labels.iter().find(|label| !seen.insert(*label)) {
        bail!(InvalidInput, "the ENUM has the label '{repeated}' twice");
    }
    Ok(DataType::Enum(labels.clone()))
}

/// Fails at the second of two names that are alike.
pub(super) fn check_unique<'a>(
    names: impl IntoIterator<Item = &'a Ident>,
    what: &str,
) -> Result<()> {
    let mut seen = HashSet::default();
    match names.into_iter().find(|name| !seen.insert(name.text.to_ascii_lowercase())) {
        Some(name) => Err(error!(Binder, "duplicate {what} \"{}\"", name.text).at(name.span)),
        None => Ok(()),
    }
}
