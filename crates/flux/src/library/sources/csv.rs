//! CSV, annotated or raw. A file of one schema is scanned by the engine's own reader.

use std::io::{BufRead, BufReader};

use indexmap::IndexMap;
use itertools::Itertools;
use thalweg_plan::{self as plan, Constant, DataType, Field, Result, bail};

use super::annotated::{Block, LEADING, Records};
use super::scan_of;
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::library::Member::Tables;
use crate::library::Package;
use crate::lower::{Column, Heading, Numbering, Part, Table};
use crate::value::{Name, Value};

pub const PACKAGES: &[Package] = &[Package { path: "csv", members: &[("from", Tables(from))] }];

type TablesByKey = IndexMap<Vec<plan::Value>, Table>;

fn from(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let is_raw = args.choice("mode", &["annotations", "raw"])? == "raw";
    match (args.maybe::<Name>("csv")?, args.maybe::<Name>("file")?) {
        (Some(text), None) if is_raw => raw_text(cx, Records::new(text.as_bytes())?),
        (Some(text), None) => annotated_text(cx, "csv", Records::new(text.as_bytes())?),
        (None, Some(path)) if is_raw => Ok(vec![scan_of(
            cx,
            "read_csv",
            &[&path],
            vec![("header", flag(true)), ("all_varchar", flag(true))],
        )?]),
        (None, Some(path)) => annotated_file(cx, &path),
        _ => bail!(InvalidInput, "give exactly one of csv and file"),
    }
}

fn flag(is_on: bool) -> Constant {
    Constant { value: is_on.into(), ty: DataType::Boolean }
}

fn raw_text(cx: &Interpreter, mut records: Records<impl BufRead>) -> Result<Vec<Part>> {
    let header = records.advance()?;
    if let Some(name) = header.iter().duplicates().next() {
        bail!(InvalidInput, "two columns are named \"{name}\"");
    }
    let headings = header.iter().map(|name| Heading::new(name, DataType::Varchar)).collect_vec();
    let mut table = Table { blank: vec![Value::NULL; header.len()], rows: Vec::new() };
    while !records.current.is_empty() {
        let (line, record) = (records.line, records.advance()?);
        if record.len() != header.len() {
            bail!(
                InvalidInput,
                "line {line}: expected {} fields but found {}",
                header.len(),
                record.len()
            );
        }
        let value = |text: String| if text.is_empty() { Value::NULL } else { Value::string(text) };
        table.rows.push(record.into_iter().map(value).collect());
    }
    (!header.is_empty()).then(|| cx.part_of("csv", &headings, vec![table])).into_iter().collect()
}

/// Rows that have one schema and one key are one table, wherever they stand.
fn annotated_text(
    cx: &Interpreter,
    name: &str,
    mut records: Records<impl BufRead>,
) -> Result<Vec<Part>> {
    let mut schemas: Vec<(Vec<Heading>, TablesByKey)> = Vec::new();
    let mut count = 0;
    while let Some(block) = records.block()? {
        let at =
            schemas.iter().position(|(known, _)| *known == block.headings).unwrap_or_else(|| {
                schemas.push((block.headings.clone(), IndexMap::new()));
                schemas.len() - 1
            });
        let (headings, tables) = &mut schemas[at];
        if block.has_default_table && !records.has_row() {
            table_of(headings, tables, &block.defaults)?;
        }
        while records.has_row() {
            let row = records.row(&block)?;
            table_of(headings, tables, &row)?.rows.extend((!row.is_empty()).then_some(row));
            count += 1;
            cx.check_growth(count, headings.len())?;
        }
    }
    let filled = schemas.into_iter().filter(|(_, tables)| !tables.is_empty());
    filled
        .map(|(headings, tables)| cx.part_of(name, &headings, tables.into_values().collect()))
        .collect()
}

fn table_of<'a>(
    headings: &[Heading],
    tables: &'a mut TablesByKey,
    row: &[Value],
) -> Result<&'a mut Table> {
    let key =
        headings.iter().zip(row).filter(|(it, _)| it.in_key).map(|(_, value)| value.to_plan());
    Ok(tables.entry(key.collect::<Result<_>>()?).or_insert_with(|| Table::like(headings, row)))
}

fn annotated_file(cx: &Interpreter, path: &str) -> Result<Vec<Part>> {
    let open = || Records::new(BufReader::new(cx.host.open_file(path)?));
    let mut records = open()?;
    match records.block().map_err(|error| error.within(path))? {
        Some(block)
            if records.has_row() && !cx.host.has_line_starting(path, records.offset, b'#')? =>
        {
            Ok(vec![scan_block(cx, path, &block)?])
        }
        _ => annotated_text(cx, path, open()?).map_err(|error| error.within(path)),
    }
}

fn scan_block(cx: &Interpreter, path: &str, block: &Block) -> Result<Part> {
    // The reader takes names that differ only in case for the same, and Flux does not.
    let leading =
        [("#", DataType::Varchar), ("#result", DataType::Varchar), ("#table", DataType::BigInt)];
    let mut fields = leading.map(|(name, ty)| Field::new(name, ty)).to_vec();
    for (at, Heading { name, ty, .. }) in block.headings.iter().enumerate() {
        let is_taken =
            name.is_empty() || fields.iter().any(|it| it.name.eq_ignore_ascii_case(name));
        fields.push(Field::new(if is_taken { format!("#{at}") } else { name.clone() }, ty.clone()));
    }
    let skip = Constant { value: plan::Value::Int(block.last_line.into()), ty: DataType::BigInt };
    let options = vec![
        ("auto_detect", flag(false)),
        ("to_utc", flag(true)),
        ("exact_integers", flag(true)),
        ("skip", skip),
        ("columns", Constant::of_types(fields)),
    ];
    let mut part = scan_of(cx, "read_csv", &[path], options)?;

    let number = cx.ir.as_column(part.columns[LEADING - 1].value);
    let cells = part.columns[LEADING..].iter().zip(&block.headings).zip(&block.defaults);
    let columns = cells.map(|((column, heading), default)| {
        let value = match default {
            Value::Null(_) => column.value,
            _ => cx.ir.coalesce(column.value, cx.ir.scalar(default)?),
        };
        Ok(Column { in_key: heading.in_key, ..Column::new(&*heading.name, value) })
    });
    part.set_columns(cx, columns.collect::<Result<_>>()?);
    if !part.has_constant_key(cx) {
        let covers = part.table_columns(cx).into_iter().collect();
        part.numbering = number.map(|column| Numbering { column, covers });
    }
    Ok(part)
}
