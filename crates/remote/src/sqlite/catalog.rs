//! What SQLite says of its tables, and how far its comparisons can be trusted.

use thalweg_plan::{DataType, Field, MAX_DECIMAL_PRECISION, Result};

use crate::definition::{Definition, Form, Index, Splitter, TableName, Term};
use crate::driver::Link;
use crate::sql::{Sql, sql};

/// A table whose row ids say nothing of its size is counted up to here.
const MOST_COUNTED: i64 = 100_000;

/// What a declared type means to the engine, and what SQLite then does to the column's values.
#[derive(Clone, Debug, PartialEq)]
pub enum Declared {
    Integer,
    Real,
    Text,
    /// SQLite turns whatever looks like a number into one, and leaves the rest.
    Numeric(DataType),
    Blob,
    Nothing,
}

impl Declared {
    /// The first five tests are SQLite's own rules for a column's affinity, in their order.
    pub fn parse(declared: &str) -> Declared {
        let declared = declared.to_uppercase();
        let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
        Declared::Numeric(match declared.split(['(', ' ']).next().unwrap_or_default() {
            _ if has(&["INT"]) => return Declared::Integer,
            _ if has(&["CHAR", "CLOB", "TEXT"]) => return Declared::Text,
            _ if has(&["BLOB"]) => return Declared::Blob,
            "" | "ANY" | "NUM" => return Declared::Nothing,
            _ if has(&["REAL", "FLOA", "DOUB"]) => return Declared::Real,
            "BOOL" | "BOOLEAN" => DataType::Boolean,
            "DATE" => DataType::Date,
            "TIME" => DataType::Time,
            "TIMESTAMP_NS" => DataType::TimestampNs,
            "TIMESTAMPTZ" => DataType::TimestampTz,
            "DATETIME" | "TIMESTAMP" if has(&["WITH TIME ZONE"]) => DataType::TimestampTz,
            "DATETIME" | "TIMESTAMP" => DataType::Timestamp,
            "DECIMAL" | "NUMERIC" | "NUMBER" => decimal(&declared).unwrap_or(DataType::Double),
            _ => DataType::Varchar,
        })
    }

    pub fn ty(&self) -> Option<DataType> {
        match self {
            Declared::Integer => Some(DataType::BigInt),
            Declared::Real => Some(DataType::Double),
            Declared::Text => Some(DataType::Varchar),
            Declared::Numeric(ty) => Some(ty.clone()),
            Declared::Blob => Some(DataType::Blob),
            Declared::Nothing => None,
        }
    }
}

fn decimal(declared: &str) -> Option<DataType> {
    let arguments = declared.split_once('(')?.1.split(')').next()?;
    let (precision, scale) = arguments.split_once(',').unwrap_or((arguments, "0"));
    let (precision, scale) = (precision.trim().parse().ok()?, scale.trim().parse().ok()?);
    ((1..=MAX_DECIMAL_PRECISION).contains(&precision) && scale <= precision)
        .then_some(DataType::Decimal { precision, scale })
}

pub fn define(link: &mut Link<'_>, table: &TableName, all_varchar: bool) -> Result<Definition> {
    let name = Sql::text(&table.name);
    let facts = "SELECT type, wr, strict, encoding FROM pragma_table_list({}), pragma_encoding";
    let [kind, without_row_id, strict, encoding] =
        link.ask(&sql!(facts, name))?.pop().unwrap_or_default();
    let columns =
        "SELECT name, type, \"notnull\", pk FROM pragma_table_xinfo({}) WHERE hidden <> 1";
    let columns: Vec<[String; 4]> = link.ask(&sql!(columns, name))?;
    let mut inferred = Vec::new();
    if !all_varchar && columns.iter().any(|column| Declared::parse(&column[1]) == Declared::Nothing)
    {
        let all = sql!("SELECT * FROM {}", table.sql()).render(link.dialect);
        inferred = link.connection.describe(&all.text, link.interrupt)?.0;
    }

    let is_stored = kind == "table";
    let mut definition = Definition { is_stored, ..Definition::new(Vec::new()) };
    for (position, [name, declared, not_null, _]) in columns.iter().enumerate() {
        let (declared, read) = (Declared::parse(declared), Sql::column(name));
        let ty = declared.ty().or_else(|| inferred.get(position).map(|field| field.ty.clone()));
        let field = Field::new(name, ty.filter(|_| !all_varchar).unwrap_or(DataType::Varchar));
        definition.columns.push(match declared {
            _ if all_varchar => Term::opaque(field, sql!("CAST({} AS TEXT)", read)),
            // A view's declared type does not tell how its values are converted. The sign stops that.
            _ if !is_stored => Term::opaque(field, sql!("+{}", read)),
            // Other encodings sort in another order than UTF-8.
            Declared::Text if encoding != "UTF-8" => Term::opaque(field, read),
            _ => stored_term(field, &declared, strict == "1", not_null == "1"),
        });
    }
    if !is_stored {
        return Ok(definition);
    }

    let has_primary_index = add_indexes(link, &name, &mut definition)?;
    let is_free = |name: &&str| !columns.iter().any(|own| own[0].eq_ignore_ascii_case(name));
    let row_id =
        ["rowid", "_rowid_", "oid"].into_iter().find(is_free).filter(|_| without_row_id == "0");
    definition.row_id = row_id.map(|name| Sql::of_table(sql!(name)));
    // A primary key that has no index of its own is the row id.
    if let Some(position) = columns.iter().position(|column| column[3] == "1")
        && !has_primary_index
        && !all_varchar
    {
        let term = &mut definition.columns[position];
        (term.stray, term.never_null, term.index) =
            (None, true, Some(Index::on(term.read.clone())));
        definition.add_key([columns[position][0].as_str()], true);
    }
    definition.splitter = definition.row_id.clone().map(|key| Splitter::by_integer(table, key));
    definition.rows = estimate_rows(link, table, definition.splitter.as_ref())?;
    Ok(definition)
}

fn stored_term(field: Field, declared: &Declared, is_strict: bool, not_null: bool) -> Term {
    let column = Sql::column(&field.name);
    let (form, stray) = match declared {
        Declared::Integer => ("{}", "{} <> CAST({} AS INTEGER)"),
        // Text sorts above all numbers, and blobs above all text.
        Declared::Real => ("{}", "{} >= ''"),
        Declared::Text => ("{} COLLATE BINARY", "{} COLLATE BINARY >= x''"),
        Declared::Numeric(DataType::Boolean) => ("({} <> 0)", "{} >= ''"),
        _ => return Term::opaque(field, column),
    };
    Term {
        form: Some(Form::of(sql!(form, column))),
        stray: (!is_strict).then(|| sql!(stray, column)),
        // An empty string among numbers reads as NULL.
        never_null: not_null && (is_strict || *declared == Declared::Text),
        is_lossless: field.ty != DataType::Boolean,
        ..Term::opaque(field, column)
    }
}

/// Returns whether the primary key has an index.
fn add_indexes(link: &mut Link<'_>, name: &Sql, definition: &mut Definition) -> Result<bool> {
    let query = "SELECT list.name, list.\"unique\", list.origin, part.name, upper(part.coll) \
        FROM pragma_index_list({}) AS list, pragma_index_xinfo(list.name) AS part \
        WHERE NOT list.partial AND part.key ORDER BY list.seq, part.seqno";
    let parts: Vec<[String; 5]> = link.ask(&sql!(query, name))?;
    for index in parts.chunk_by(|a, b| a[0] == b[0]) {
        let [_, is_unique, origin, first, collation] = &index[0];
        if is_unique == "1" {
            definition.add_key(index.iter().map(|part| part[3].as_str()), origin == "pk");
        }
        if let Some(position) = definition.position(first) {
            note_index(&mut definition.columns[position], collation);
        }
    }
    Ok(parts.iter().any(|part| part[2] == "pk"))
}

fn note_index(term: &mut Term, collation: &str) {
    let column = &term.read;
    let (index, stray) = match (&term.field.ty, collation, &term.form) {
        (DataType::Varchar, "BINARY", Some(form)) => (Index::on(form.order.clone()), None),
        (DataType::Varchar, "NOCASE", Some(_)) if term.index.is_none() => {
            let key = sql!("{} COLLATE NOCASE", column);
            let stray = sql!("{} >= x''", key);
            (Index { key, is_ordered: false, collation: collation.into() }, Some(stray))
        }
        (DataType::Varchar | DataType::Boolean, ..) => return,
        // Unlike the test for a fraction, this one can use the index.
        (_, "BINARY", _) => (Index::on(column.clone()), Some(sql!("{} >= ''", column))),
        _ => return,
    };
    term.stray = term.stray.take().map(|old| stray.unwrap_or(old));
    term.index = Some(index);
}

fn estimate_rows(
    link: &mut Link<'_>,
    table: &TableName,
    splitter: Option<&Splitter>,
) -> Result<f64> {
    let number = |text: &String| text.parse::<f64>().unwrap_or(0.0);
    if let Some(splitter) = splitter {
        let [least, greatest] = link.ask(&splitter.ends)?.pop().unwrap_or_default();
        let bytes = link.ask_column(&sql!(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ))?;
        // Row ids are mostly dense. They are not if so many rows would not fit the file.
        let span = number(&greatest) - number(&least) + 1.0;
        if span <= bytes.first().map_or(0.0, number) / 8.0 {
            return Ok(span);
        }
    }
    let count = sql!(
        "SELECT count(*) FROM (SELECT 1 FROM {} LIMIT {})",
        table.sql(),
        Sql::integer(MOST_COUNTED)
    );
    Ok(link.ask_column(&count)?.first().map_or(0.0, number))
}
