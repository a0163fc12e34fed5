//! The names that may stand at a place in a statement.

use std::ops::Range;

use thalweg::{Connection, TokenKind, TransactionState, quoted_name};
use thalweg_flux_syntax::library::{Library, PRELUDE};

use super::listings::texts;

/// The words that people write, out of the many that the parser knows.
const KEYWORDS: &str = "ALL ALTER ANALYZE AND ANTI AS ASC ASOF ATTACH BEGIN BETWEEN BIGINT BOOLEAN \
    BY CALL CASE CAST CHECK CHECKPOINT COLUMN COMMENT COMMIT COPY CREATE CROSS DATE DECIMAL DEFAULT \
    DELETE DESC DESCRIBE DETACH DISTINCT DOUBLE DROP ELSE END EXCEPT EXCLUDE EXECUTE EXISTS EXPLAIN \
    FALSE FILTER FOREIGN FORMAT FROM FULL GROUP HAVING ILIKE IN INDEX INNER INSERT INTEGER INTERSECT \
    INTERVAL INTO IS JOIN KEY LATERAL LEFT LIKE LIMIT MACRO MERGE NOT NULL NULLS OFFSET ON OR ORDER \
    OUTER OVER PARTITION PIVOT PREPARE PRIMARY QUALIFY RECURSIVE REFERENCES RENAME REPLACE RESET \
    RETURNING RIGHT ROLLBACK ROWS SCHEMA SECRET SELECT SEMI SET SHOW SUMMARIZE TABLE TABLES TEMPORARY \
    THEN TIMESTAMP TO TRUE TRUNCATE UNION UNIQUE UNPIVOT UPDATE USE USING VALUES VARCHAR VIEW WHEN \
    WHERE WINDOW WITH";

const BEFORE_TABLES: [&str; 10] =
    ["FROM", "JOIN", "INTO", "UPDATE", "TABLE", "VIEW", "DESCRIBE", "SUMMARIZE", "COPY", "schema"];

pub fn is_keyword(word: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword.eq_ignore_ascii_case(word))
}

pub fn is_in_string(before: &str) -> bool {
    // A string that is still open swallows what is added.
    thalweg::tokens(&format!("{before} x"))
        .last()
        .is_some_and(|(kind, _)| kind == TokenKind::String)
}

/// What may replace the part `word` of the text.
pub fn sql(connection: &mut Connection, text: &str, word: Range<usize>) -> Vec<String> {
    let before: Vec<_> = tokens(&text[..word.start]).collect();
    let mut names = |query: &str, values: &[&str]| {
        let is_usable = connection.transaction_state() != TransactionState::Aborted;
        let rows = is_usable.then(|| texts(connection, query, values).ok()).flatten();
        rows.into_iter().flatten().flatten().collect::<Vec<_>>()
    };
    // A keyword such as `name` or `value` needs no quotes unless it is reserved.
    let written = |name: String| {
        let is_one_word = thalweg::tokens(&name)
            .map(|(kind, span)| (kind, span.end - span.start))
            .eq([(TokenKind::Word, name.len())]);
        if is_one_word && !thalweg::is_reserved_word(&name) { name } else { quoted_name(&name) }
    };
    let found = match before[..] {
        [.., qualifier, "."] => {
            let query = "SELECT table_name FROM information_schema.tables WHERE lower(?) IN (lower(table_schema), lower(table_catalog))";
            let tables = names(query, &[qualifier.trim_matches('"')]);
            if tables.is_empty() { columns(connection, text) } else { tables }
        }
        [.., last] if precedes_table(last) => names(
            "SELECT unnest(if(table_catalog = 'temp' OR (table_catalog, table_schema) = (current_database(), current_schema()),
                [table_name], [if(table_catalog = current_database(), table_schema, table_catalog)]))
             FROM information_schema.tables",
            &[],
        ),
        _ => {
            let is_lower = text[word].starts_with(char::is_lowercase);
            let keywords = KEYWORDS.split(' ').map(|it| if is_lower { it.to_lowercase() } else { it.into() });
            if before.last().is_none_or(|last| *last == ";") {
                return keywords.collect();
            }
            let functions = names("SELECT function_name FROM duckdb_functions() WHERE function_name NOT LIKE 'flux%'", &[]);
            let functions = functions.into_iter().filter(|name| is_lower && name.starts_with(char::is_alphabetic));
            // Before FROM is written, any table of this database may be meant.
            let columns = match tokens(text).any(precedes_table) {
                true => columns(connection, text),
                false => names("SELECT DISTINCT column_name FROM duckdb_columns() WHERE database_name IN ('temp', current_database())", &[]),
            };
            return columns.into_iter().map(written).chain(keywords).chain(functions).collect();
        }
    };
    found.into_iter().map(written).collect()
}

/// Those of the tables and files that the statement names.
fn columns(connection: &mut Connection, text: &str) -> Vec<String> {
    let all: Vec<_> = tokens(text).collect();
    let mut is_in_from = false;
    let starts = all.iter().enumerate().filter(|(_, token)| {
        is_in_from = precedes_table(token)
            || (is_in_from && !is_keyword(token))
            || (is_in_from && token.eq_ignore_ascii_case("AS"));
        precedes_table(token) || (is_in_from && **token == ",")
    });
    let tables = starts.map(|(at, _)| {
        let rest = &all[at + 1..];
        let dots = rest.iter().skip(1).step_by(2).take_while(|token| **token == ".").count();
        rest[..rest.len().min(2 * dots + 1)].concat()
    });
    let described = tables.filter_map(|table| {
        connection.describe(&thalweg::parse(&format!("FROM {table}")).ok()?, &[]).ok()
    });
    described.flat_map(|description| description.columns).map(|column| column.name).collect()
}

/// The members of the package that `before` ends in, or else the names that need no import.
pub fn flux(before: &str) -> Vec<String> {
    let library = Library::standard();
    let members =
        |path: &str| library.package(path).unwrap_or_default().iter().map(|it| it.name.to_string());
    match before.strip_suffix('.').and_then(|it| it.rsplit(|it: char| !it.is_alphanumeric()).next())
    {
        Some(package) => library.path_ending_in(package).into_iter().flat_map(members).collect(),
        None => PRELUDE
            .into_iter()
            .flat_map(members)
            .chain(thalweg_flux_syntax::KEYWORDS.map(String::from))
            .collect(),
    }
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    thalweg::tokens(text).map(|(_, span)| &text[span.start..span.end])
}

fn precedes_table(token: &str) -> bool {
    BEFORE_TABLES.iter().any(|word| word.eq_ignore_ascii_case(token))
}
