//! What SET and RESET change.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use sysinfo::{MemoryRefreshKind, RefreshKind, System};
use thalweg_exec::format_bytes;
use thalweg_net::without_passwords;
use thalweg_opt::{Disabled, Options};
use thalweg_plan::{Constant, DataType, Result, bail, error};

use crate::attached::remote;
use crate::engine::Engine;
use crate::workers;

const MOST_THREADS: usize = 1024;

/// The settings of one connection. Those of the database live in the parts that they govern.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// What SET VARIABLE has set, by name in lower case.
    pub variables: HashMap<String, Constant>,
    pub optimizer: Options,
    pub statement_timeout: Option<Duration>,
    /// What `optimizer.disabled` was made from.
    pub disabled_names: String,
    pub plans_afresh: bool,
}

pub struct Setting {
    pub name: &'static str,
    pub ty: DataType,
    pub description: &'static str,
    pub get: fn(&Settings, &Engine) -> String,
    /// With no value, restores the default.
    pub set: fn(&mut Settings, &Engine, Option<&str>) -> Result<()>,
}

/// A setting that stands in for one option of `CREATE SECRET`.
macro_rules! s3_setting {
    ($name:literal, $part:literal, $description:literal) => {
        Setting {
            name: $name,
            ty: DataType::Varchar,
            description: $description,
            get: |_, engine| engine.files.secrets().setting($part),
            set: |_, engine, value| engine.files.secrets().set($part, value.unwrap_or_default()),
        }
    };
}

pub const SETTINGS: &[Setting] = &[
    Setting {
        name: "threads",
        ty: DataType::BigInt,
        description: "How many threads the database runs queries on",
        get: |_, engine| engine.threads().to_string(),
        set: |_, engine, value| {
            engine.set_threads(value.map_or_else(|| Ok(default_threads()), parse_threads)?);
            Ok(())
        },
    },
    Setting {
        name: "memory_limit",
        ty: DataType::Varchar,
        description: "How much memory the database's tables, queries and caches may use",
        get: |_, engine| show_size(engine.memory.limit()),
        set: |_, engine, value| {
            engine.memory.set_limit(value.map_or_else(|| Ok(default_memory_limit()), parse_size)?);
            Ok(())
        },
    },
    Setting {
        name: "temp_directory",
        ty: DataType::Varchar,
        description: "Where operators spill what does not fit that memory, or '' for nowhere",
        get: |_, engine| {
            engine.memory.spill_space().directory().unwrap_or_default().display().to_string()
        },
        set: |_, engine, value| {
            let directory = value.map_or_else(std::env::temp_dir, PathBuf::from);
            engine.memory.spill_space().set_directory((value != Some("")).then_some(directory));
            Ok(())
        },
    },
    Setting {
        name: "max_temp_directory_size",
        ty: DataType::Varchar,
        description: "How much they may spill at once",
        get: |_, engine| show_size(engine.memory.spill_space().limit()),
        set: |_, engine, value| {
            engine.memory.spill_space().set_limit(value.map_or(Ok(usize::MAX), parse_size)?);
            Ok(())
        },
    },
    Setting {
        name: "spill_threshold",
        ty: DataType::Varchar,
        description: "An operator that holds more spills, however much memory is free",
        get: |_, engine| show_size(engine.memory.spill_space().threshold()),
        set: |_, engine, value| {
            engine.memory.spill_space().set_threshold(value.map_or(Ok(usize::MAX), parse_size)?);
            Ok(())
        },
    },
    Setting {
        name: "column_cache_size",
        ty: DataType::Varchar,
        description: "How much of that memory may hold decoded columns of files",
        get: |_, engine| format_bytes(engine.files.column_cache_size()),
        set: |_, engine, value| {
            engine.files.set_column_cache_size(value.map(parse_size).transpose()?);
            Ok(())
        },
    },
    remote::SPLITS,
    remote::BATCH_SIZE,
    remote::POOL_SIZE,
    workers::WORKERS,
    workers::TOKEN,
    workers::AUTHORITIES,
    workers::TIMEOUT,
    Setting {
        name: "statement_timeout",
        ty: DataType::Varchar,
        description: "Unless 0, how long each of this connection's statements may take",
        get: |settings, _| {
            format!("{}ms", settings.statement_timeout.unwrap_or_default().as_millis())
        },
        set: |settings, _, value| {
            settings.statement_timeout =
                Some(parse_time(value.unwrap_or("0"))?).filter(|it| !it.is_zero());
            Ok(())
        },
    },
    Setting {
        name: "disabled_optimizers",
        ty: DataType::Varchar,
        description: "The passes and rules that this connection does without, or 'all'",
        get: |settings, _| settings.disabled_names.clone(),
        set: |settings, _, value| {
            // A list's text differs from that of names with commas only by its brackets.
            let names = value.unwrap_or_default().trim_matches(['[', ']']);
            settings.optimizer.disabled = Disabled::parse(names)?;
            settings.disabled_names = names.into();
            Ok(())
        },
    },
    Setting {
        name: "cost_seed",
        ty: DataType::UBigInt,
        description: "Unless 0, perturbs costs to draw other plans for the same query",
        get: |settings, _| settings.optimizer.cost_seed.unwrap_or(0).to_string(),
        set: |settings, _, value| {
            let seed = value.unwrap_or("0").parse();
            let seed = seed.map_err(|_| error!(InvalidInput, "expected a whole number"))?;
            settings.optimizer.cost_seed = (seed != 0).then_some(seed);
            Ok(())
        },
    },
    Setting {
        name: "locality",
        ty: DataType::Varchar,
        description: "Where this connection reads from, such as 'region=eu,zone=a'",
        get: |settings, _| settings.optimizer.locality.to_string(),
        set: |settings, _, value| {
            settings.optimizer.locality = value.unwrap_or_default().parse()?;
            Ok(())
        },
    },
    Setting {
        name: "plan_cache",
        ty: DataType::Boolean,
        description: "Whether this connection keeps and reuses plans",
        get: |settings, _| (!settings.plans_afresh).to_string(),
        set: |settings, _, value| {
            settings.plans_afresh = !value.map_or(Ok(true), parse_boolean)?;
            Ok(())
        },
    },
    Setting {
        name: "automatic_statistics",
        ty: DataType::Boolean,
        description: "Whether the database collects statistics in the background",
        get: |_, engine| engine.statistician.is_automatic().to_string(),
        set: |_, engine, value| {
            engine.statistician.set_automatic(value.map_or(Ok(true), parse_boolean)?);
            Ok(())
        },
    },
    Setting {
        name: "preserve_insertion_order",
        ty: DataType::Boolean,
        description: "Always true: false permits another order, but does not ask for one",
        get: |_, _| "true".into(),
        set: |_, _, value| require_one_of(value, &["true", "false"]),
    },
    Setting {
        name: "enable_progress_bar",
        ty: DataType::Boolean,
        description: "Always false",
        get: |_, _| "false".into(),
        set: |_, _, value| require_one_of(value, &["false"]),
    },
    Setting {
        name: "timezone",
        ty: DataType::Varchar,
        description: "Always UTC",
        get: |_, _| "UTC".into(),
        set: |_, _, value| require_one_of(value, &["UTC", "Etc/UTC", "GMT"]),
    },
    s3_setting!("s3_access_key_id", "key_id", "The id of the key for S3"),
    s3_setting!("s3_secret_access_key", "secret", "The secret of that key"),
    s3_setting!("s3_session_token", "session_token", "The token of a temporary key"),
    s3_setting!("s3_region", "region", "The region of the buckets"),
    s3_setting!("s3_endpoint", "endpoint", "The host of a store other than Amazon's"),
    s3_setting!("s3_url_style", "url_style", "Where a request names its bucket: path or vhost"),
    s3_setting!("s3_use_ssl", "use_ssl", "Whether requests to S3 are encrypted"),
];

impl Settings {
    pub fn set(&mut self, engine: &Engine, name: &str, value: Option<&str>) -> Result<()> {
        let name = name.to_ascii_lowercase();
        let Some(setting) = SETTINGS.iter().find(|setting| setting.name == name) else {
            let error = error!(Catalog, "there is no setting \"{name}\"");
            return Err(error.suggest(&name, SETTINGS.iter().map(|setting| setting.name)));
        };
        let context =
            || without_passwords(&format!("cannot set {name} to '{}'", value.unwrap_or_default()));
        (setting.set)(self, engine, value.map(str::trim)).map_err(|error| error.within(context()))
    }
}

pub fn default_threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn default_memory_limit() -> usize {
    total_memory() / 5 * 4
}

/// The machine's memory, or the container's if that is less.
fn total_memory() -> usize {
    let only_ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(only_ram);
    system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory) as usize
}

fn require_one_of(value: Option<&str>, spellings: &[&str]) -> Result<()> {
    if value.is_some_and(|value| !spellings.iter().any(|it| it.eq_ignore_ascii_case(value))) {
        bail!(NotImplemented, "only {} is supported", spellings[0]);
    }
    Ok(())
}

fn parse_boolean(text: &str) -> Result<bool> {
    match &*text.to_ascii_lowercase() {
        "true" | "on" | "1" => Ok(true),
        "false" | "off" | "0" => Ok(false),
        _ => bail!(InvalidInput, "expected true or false"),
    }
}

fn parse_threads(text: &str) -> Result<usize> {
    let threads = text.parse().ok().filter(|threads| (1..=MOST_THREADS).contains(threads));
    threads.ok_or_else(|| error!(InvalidInput, "expected a whole number from 1 to {MOST_THREADS}"))
}

/// Reads `500ms`, `1.5s`, `2min` or `1h`. A bare number is of milliseconds, as in Postgres.
pub fn parse_time(text: &str) -> Result<Duration> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let seconds = match unit.to_ascii_lowercase().as_str() {
        "" | "ms" | "millisecond" | "milliseconds" => Some(0.001),
        "s" | "second" | "seconds" => Some(1.0),
        "min" | "minute" | "minutes" => Some(60.0),
        "h" | "hour" | "hours" => Some(3600.0),
        _ => None,
    };
    let seconds = seconds.zip(number.trim().parse::<f64>().ok()).map(|(unit, count)| unit * count);
    let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or_else(|| error!(InvalidInput, "expected a time such as 500ms, 30s or 5min"))
}

fn show_size(bytes: usize) -> String {
    if bytes == usize::MAX { "none".into() } else { format_bytes(bytes) }
}

/// Reads `1.5GB`, `512 MiB`, `50%` of the machine's memory, `0`, or `-1` for no limit.
fn parse_size(text: &str) -> Result<usize> {
    let text = text.to_ascii_lowercase();
    if matches!(&*text, "-1" | "none") {
        return Ok(usize::MAX);
    }
    let bytes = match text.strip_suffix('%') {
        Some(share) => (share.trim_end().parse::<f64>().ok().filter(|share| *share >= 0.0))
            .map(|share| (share * total_memory() as f64 / 100.0) as usize),
        None => thalweg_exec::parse_bytes(&text),
    };
    bytes.ok_or_else(|| error!(InvalidInput, "expected a size such as 500MB, 4GiB or 50%"))
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn sizes_have_decimal_or_binary_units() {
        assert_eq!(parse_size("1.5GB"), Ok(1_500_000_000));
        assert_eq!(parse_size("2 KiB"), Ok(2048));
        assert_eq!(parse_size("3m"), Ok(3_000_000));
        assert_eq!(parse_size("0"), Ok(0));
        for bad in ["100", "GB", "1.2.3MB", "-5MB", "4 é", ""] {
            assert!(parse_size(bad).is_err(), "{bad}");
        }
    }
}
