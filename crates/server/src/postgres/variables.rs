//! Postgres's own settings, which drivers set and ask for as they connect.

use std::collections::HashMap;

use super::failure::{Outcome, code, fail};
use super::wire::{Wire, put_text};

/// The release of Postgres whose catalog is imitated.
pub const VERSION: &str = "15.0";

struct Variable {
    name: &'static str,
    default: &'static str,
    /// Other values that are accepted as meaning the default. `None` if any value holds.
    synonyms: Option<&'static [&'static str]>,
    /// Whether the client is told of it without asking.
    is_reported: bool,
}

const fn fixed(name: &'static str, default: &'static str, synonyms: &'static [&str]) -> Variable {
    Variable { name, default, synonyms: Some(synonyms), is_reported: false }
}

/// Nothing here depends on these.
const fn free(name: &'static str, default: &'static str) -> Variable {
    Variable { name, default, synonyms: None, is_reported: false }
}

const fn reported(variable: Variable) -> Variable {
    Variable { is_reported: true, ..variable }
}

const WEAKER_LEVELS: &[&str] = &["read committed", "read uncommitted"];

const VARIABLES: &[Variable] = &[
    reported(fixed("server_version", VERSION, &[])),
    reported(fixed("server_encoding", "UTF8", &[])),
    reported(fixed("client_encoding", "UTF8", &["utf-8", "'utf-8'", "unicode", "sql_ascii"])),
    reported(fixed("DateStyle", "ISO, MDY", &["iso", "iso,mdy", "iso, ymd", "iso, dmy"])),
    reported(fixed("IntervalStyle", "postgres", &[])),
    reported(fixed("TimeZone", "UTC", &["etc/utc", "gmt"])),
    reported(fixed("integer_datetimes", "on", &[])),
    reported(fixed("standard_conforming_strings", "on", &["true"])),
    reported(fixed("is_superuser", "off", &[])),
    reported(free("application_name", "")),
    fixed("server_version_num", "150000", &[]),
    fixed("max_identifier_length", "63", &[]),
    fixed("max_index_keys", "32", &[]),
    fixed("default_table_access_method", "heap", &[]),
    fixed("bytea_output", "hex", &[]),
    fixed("transaction_isolation", "repeatable read", WEAKER_LEVELS),
    fixed("default_transaction_isolation", "repeatable read", WEAKER_LEVELS),
    fixed("transaction_read_only", "off", &[]),
    fixed("search_path", "main", &[]),
    free("extra_float_digits", "1"),
    free("client_min_messages", "notice"),
];

#[derive(Default)]
pub struct Variables(HashMap<&'static str, String>);

impl Variables {
    /// The name as Postgres spells it, if there is such a variable.
    pub fn find(name: &str) -> Option<&'static str> {
        Some(variable(name)?.name)
    }

    pub fn defaults() -> impl Iterator<Item = (&'static str, &'static str)> {
        VARIABLES.iter().map(|variable| (variable.name, variable.default))
    }

    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or(variable(name).map_or("", |it| it.default), String::as_str)
    }

    pub fn set(&mut self, name: &str, value: Option<&str>) -> Outcome {
        let Some(&Variable { name, default, synonyms, .. }) = variable(name) else { return Ok(()) };
        match (value, synonyms) {
            (None, _) => _ = self.0.remove(name),
            (Some(value), None) => _ = self.0.insert(name, value.into()),
            (Some(value), Some(synonyms)) => {
                if !synonyms.iter().chain([&default]).any(|it| it.eq_ignore_ascii_case(value)) {
                    let message = format!("cannot set {name} to '{value}': it is always {default}");
                    return Err(fail(code::NOT_SUPPORTED, message));
                }
            }
        }
        Ok(())
    }

    /// Tells the client the variable of this name, or all that it expects to hear of.
    pub fn report(&self, wire: &mut Wire, only: Option<&str>) {
        let reported = VARIABLES.iter().filter(|it| it.is_reported);
        for Variable { name, .. } in reported.filter(|it| only.is_none_or(|name| name == it.name)) {
            wire.send(b'S', |out| [name, self.get(name)].iter().for_each(|it| put_text(out, it)));
        }
    }
}

fn variable(name: &str) -> Option<&'static Variable> {
    VARIABLES.iter().find(|variable| variable.name.eq_ignore_ascii_case(name))
}
