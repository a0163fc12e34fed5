//! The SQL of MySQL and MariaDB.

use thalweg_plan::{Constant, DataType, SortOrder, Value};

use crate::dialect::{Costs, Dialect, LARGEST_SCALE, is_common_era};
use crate::sql::{Sql, sql};

#[derive(Debug)]
pub struct MySqlDialect;

impl Dialect for MySqlDialect {
    fn costs(&self) -> &'static Costs {
        &Costs {
            scan: 180.0,
            seek: 1500.0,
            send_row: 200.0,
            send_value: 80.0,
            test_key: 60.0,
            group: 180.0,
            total: 20.0,
            rank: 60.0,
            hash_join: None,
        }
    }

    fn quote(&self) -> &'static str {
        "`"
    }

    /// The server would otherwise take the type from the place, and add integers as doubles.
    fn placeholder(&self, _nth: usize, Constant { value, ty }: &Constant) -> String {
        let is_huge = value.as_int().is_some_and(|int| i64::try_from(int).is_err());
        match ty {
            DataType::Decimal { scale, .. } => format!("CAST(? AS DECIMAL(65, {scale}))"),
            _ if is_huge && ty.is_integer() => "CAST(? AS DECIMAL(65))".into(),
            _ if ty.is_integer() || *ty == DataType::Boolean => "CAST(? AS SIGNED)".into(),
            DataType::Date => "CAST(? AS DATE)".into(),
            DataType::Timestamp | DataType::TimestampTz => "CAST(? AS DATETIME(6))".into(),
            _ => "?".into(),
        }
    }

    fn can_bind(&self, Constant { value, ty }: &Constant) -> bool {
        use DataType::*;
        match (value, ty) {
            (Value::Float(float), _) => float.is_finite(),
            (Value::Int(ticks), Date | Timestamp | TimestampTz) => is_common_era(*ticks, ty),
            // Not TIME: MySQL 8 finds a bound time with a fraction unequal to the same stored one.
            (_, Boolean | Varchar | Date | Timestamp | TimestampTz) => true,
            _ => ty.is_numeric() && ty.scale() <= LARGEST_SCALE,
        }
    }

    fn operand(&self, value: Sql, ty: &DataType) -> Sql {
        if *ty == DataType::Varchar { sql!("CAST({} AS BINARY)", value) } else { value }
    }

    /// It is an error to compare a column with text that its character set cannot hold.
    fn can_search(&self, collation: &str, value: &Value) -> bool {
        collation.starts_with("utf8mb4") || value.as_str().is_none_or(str::is_ascii)
    }

    fn same(&self) -> &'static str {
        "({} <=> {})"
    }

    fn to_double(&self) -> &'static str {
        "({} + 0e0)"
    }

    fn to_decimal(&self) -> Option<&'static str> {
        Some("CAST({} AS DECIMAL(65))")
    }

    /// Text is compared as bytes, of which `_` would match one.
    fn like(&self, text: &Sql, pattern: &str) -> Option<Sql> {
        let pattern = Some(pattern.replace('!', "!!")).filter(|pattern| !pattern.contains('_'))?;
        Some(sql!("({} LIKE CAST({} AS BINARY) ESCAPE '!')", text, Sql::text(&pattern)))
    }

    fn aggregate(&self, name: &str, argument: &DataType) -> Option<&'static str> {
        match name {
            "min" | "bool_and" => Some("min({})"),
            "max" | "bool_or" => Some("max({})"),
            "sum" if argument.is_numeric() => Some("sum({})"),
            _ => None,
        }
    }

    /// NULL is the least value, and there is no NULLS FIRST.
    fn sort_key(&self, key: &Sql, order: SortOrder, may_be_null: bool) -> Sql {
        let template =
            match (order.descending, may_be_null && order.nulls_first == order.descending) {
                (false, false) => "{}",
                (true, false) => "{} DESC",
                (false, true) => "{} IS NULL, {}",
                (true, true) => "{} IS NOT NULL, {} DESC",
            };
        sql!(template, key)
    }

    fn column_type(&self, ty: &DataType, is_key: bool) -> Option<String> {
        use DataType::*;
        let name = match ty {
            List(_) | Struct(_) | Map(..) => return None,
            Null => "INTEGER",
            UTinyInt => "TINYINT UNSIGNED",
            USmallInt => "SMALLINT UNSIGNED",
            UInteger => "INTEGER UNSIGNED",
            UBigInt => "BIGINT UNSIGNED",
            HugeInt => "DECIMAL(38)",
            Blob if is_key => "VARBINARY(255)",
            Blob => "LONGBLOB",
            Varchar | Json | Enum(_) | Interval if is_key => {
                "VARCHAR(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
            }
            Varchar | Json | Enum(_) | Interval => "LONGTEXT CHARACTER SET utf8mb4",
            Uuid => "CHAR(36)",
            Time => "TIME(6)",
            Timestamp | TimestampNs | TimestampTz => "DATETIME(6)",
            _ => return Some(ty.to_string()),
        };
        Some(name.into())
    }

    fn default_row(&self) -> &'static str {
        "VALUES ()"
    }
}
