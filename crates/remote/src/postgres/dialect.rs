//! Postgres's SQL.

use thalweg_plan::{Constant, DataType, Value};

use crate::dialect::{Costs, Dialect, is_common_era};
use crate::sql::{Sql, sql};

#[derive(Debug)]
pub struct PostgresDialect;

impl Dialect for PostgresDialect {
    fn costs(&self) -> &'static Costs {
        &Costs {
            scan: 40.0,
            seek: 1500.0,
            send_row: 150.0,
            send_value: 70.0,
            test_key: 30.0,
            group: 90.0,
            total: 25.0,
            rank: 50.0,
            hash_join: Some(40.0),
        }
    }

    fn placeholder(&self, nth: usize, _value: &Constant) -> String {
        format!("${nth}")
    }

    fn can_bind(&self, Constant { value, ty }: &Constant) -> bool {
        use DataType::*;
        match (value, ty) {
            (Value::Bytes(text), Varchar) => !text.contains(&0),
            (Value::Int(ticks), Date | Timestamp | TimestampTz) => is_common_era(*ticks, ty),
            (_, Boolean | Varchar | Blob | Uuid | Date | Time | Timestamp | TimestampTz) => true,
            _ => ty.is_numeric(),
        }
    }

    /// Text that meets no column would otherwise be compared in the database's collation.
    fn operand(&self, value: Sql, ty: &DataType) -> Sql {
        if *ty == DataType::Varchar { sql!("({} COLLATE \"C\")", value) } else { value }
    }

    fn to_double(&self) -> &'static str {
        "CAST({} AS float8)"
    }

    fn to_decimal(&self) -> Option<&'static str> {
        Some("CAST({} AS numeric)")
    }

    fn like(&self, text: &Sql, pattern: &str) -> Option<Sql> {
        Some(sql!("({} LIKE {} ESCAPE '')", text, Sql::text(pattern)))
    }

    fn aggregate(&self, name: &str, argument: &DataType) -> Option<&'static str> {
        match (name, argument) {
            ("min" | "bool_and", DataType::Boolean) => Some("bool_and({})"),
            ("max" | "bool_or", DataType::Boolean) => Some("bool_or({})"),
            (_, DataType::Blob | DataType::Uuid) => None,
            ("min", _) => Some("min({})"),
            ("max", _) => Some("max({})"),
            ("sum", DataType::Float) => Some("sum(CAST({} AS float8))"),
            ("sum", _) if argument.is_numeric() => Some("sum({})"),
            _ => None,
        }
    }

    fn column_type(&self, ty: &DataType, _is_key: bool) -> Option<String> {
        use DataType::*;
        let name = match ty {
            List(element) => return Some(format!("{}[]", self.column_type(element, false)?)),
            Struct(_) | Map(..) => return None,
            TinyInt | UTinyInt | SmallInt => "smallint",
            Null | USmallInt | Integer => "integer",
            UInteger | BigInt => "bigint",
            UBigInt => "numeric(20)",
            HugeInt => "numeric(38)",
            Float => "real",
            Double => "double precision",
            Varchar | Enum(_) => "text",
            Blob => "bytea",
            TimestampNs => "timestamp",
            _ => return Some(ty.to_string()),
        };
        Some(name.into())
    }
}
