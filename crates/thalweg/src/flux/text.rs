//! Flux's tables as text, with times in RFC 3339 and floats without exponents.

use std::io::Write;

use thalweg_plan::calendar::CivilDate;
use thalweg_plan::{DataType, Result, Value};
use thalweg_vector::arrow::from_arrow;
use thalweg_vector::{Batch, StringsBuilder, Vector};

use super::FluxBatch;
use crate::TextBatch;

impl FluxBatch {
    /// The rows as Flux writes them. Given the name of a result, that and the table's number come first.
    pub fn to_text(&self, result: Option<&str>) -> Result<TextBatch> {
        let (rows, mut key) = (self.rows.num_rows(), self.key.iter());
        let labels = result.into_iter().flat_map(|name| [name.to_owned(), self.table.to_string()]);
        let mut columns: Vec<_> = labels
            .map(|label| Vector::constant(&DataType::Varchar, &Value::text(&label), rows))
            .collect();
        for (column, array) in self.columns.iter().zip(self.rows.columns()) {
            columns.push(match column.in_key.then(|| key.next()).flatten() {
                Some(value) => {
                    text_of(&Vector::constant(&column.ty, value, 1), &column.ty)?.repeat(0, rows)
                }
                None => text_of(&from_arrow(array)?, &column.ty)?,
            });
        }
        Ok(TextBatch::of(&Batch::new(columns, rows)))
    }

    /// For each column, its value if it is in the key and not null.
    pub fn key_text(&self) -> Result<Vec<Option<String>>> {
        let mut key = self.key.iter();
        let texts = self.columns.iter().map(|column| {
            let Some(value) = column.in_key.then(|| key.next()).flatten() else { return Ok(None) };
            Ok(text_of(&Vector::constant(&column.ty, value, 1), &column.ty)?
                .value(0)
                .as_str()
                .map(String::from))
        });
        texts.collect()
    }
}

fn text_of(values: &Vector, ty: &DataType) -> Result<Vector> {
    Ok(match ty {
        DataType::Double => written(&values.floats(), write_float),
        DataType::TimestampNs => written(&values.ints().as_width(), write_time),
        _ => return thalweg_functions::cast(values, ty, &DataType::Varchar),
    }
    .with_validity(Some(&values.valid_rows())))
}

fn written<T: Copy>(values: &[T], write: impl Fn(T, &mut Vec<u8>)) -> Vector {
    let (mut strings, mut text) = (StringsBuilder::with_capacity(values.len(), 0), Vec::new());
    for &value in values {
        text.clear();
        write(value, &mut text);
        strings.push(&text);
    }
    strings.finish().into()
}

fn write_float(float: f64, text: &mut Vec<u8>) {
    // Ryu is several times quicker than the standard library, but outside this range has exponents.
    if (1e-4..1e15).contains(&float.abs()) {
        text.extend_from_slice(
            ryu::Buffer::new().format_finite(float).trim_end_matches(".0").as_bytes(),
        );
    } else if float.is_infinite() {
        text.extend_from_slice(if float > 0.0 { b"+Inf" } else { b"-Inf" });
    } else {
        _ = write!(text, "{float}");
    }
}

fn write_time(nanos: i64, text: &mut Vec<u8>) {
    const SECOND: i64 = 1_000_000_000;
    let (seconds, fraction) = (nanos.div_euclid(SECOND), nanos.rem_euclid(SECOND));
    let (date, clock) =
        (CivilDate::from_days(seconds.div_euclid(86_400)), seconds.rem_euclid(86_400));
    let mut digits = *b"0000-00-00T00:00:00.000000000";
    let parts = [
        (0..4, date.year),
        (5..7, date.month),
        (8..10, date.day),
        (11..13, clock / 3600),
        (14..16, clock / 60 % 60),
        (17..19, clock % 60),
        (20..29, fraction),
    ];
    for (place, mut value) in parts {
        for digit in digits[place].iter_mut().rev() {
            (*digit, value) = (b'0' + (value % 10) as u8, value / 10);
        }
    }
    let end = digits[20..].iter().rposition(|&digit| digit != b'0').map_or(19, |at| 21 + at);
    text.extend_from_slice(&digits[..end]);
    text.push(b'Z');
}
