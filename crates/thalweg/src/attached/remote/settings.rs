//! The settings of remote scans, which all connections share.

use std::ops::RangeInclusive;

use thalweg_plan::{DataType, Result, error};
use thalweg_remote::Settings;

use crate::engine::Engine;
use crate::settings::Setting;

pub const SPLITS: Setting = Setting {
    name: "remote_splits",
    ty: DataType::BigInt,
    description: "How many splits a scan of a remote table has, or 0 to let its size decide",
    get: |_, engine| engine.remote.read().splits.to_string(),
    set: |_, engine, value| set(engine, |it| &mut it.splits, value, 0..=65_536),
};

pub const BATCH_SIZE: Setting = Setting {
    name: "remote_batch_size",
    ty: DataType::BigInt,
    description: "How many rows of a remote table are decoded into one batch",
    get: |_, engine| engine.remote.read().batch_rows.to_string(),
    set: |_, engine, value| set(engine, |it| &mut it.batch_rows, value, 1..=1_048_576),
};

pub const POOL_SIZE: Setting = Setting {
    name: "remote_pool_size",
    ty: DataType::BigInt,
    description: "The most connections to a remote database that one transaction uses",
    get: |_, engine| engine.remote.read().pool_size.to_string(),
    set: |_, engine, value| set(engine, |it| &mut it.pool_size, value, 1..=1024),
};

fn set(
    engine: &Engine,
    field: fn(&mut Settings) -> &mut usize,
    value: Option<&str>,
    allowed: RangeInclusive<usize>,
) -> Result<()> {
    let number = value.map_or(Some(*field(&mut Settings::default())), |text| text.parse().ok());
    let refusal = || {
        error!(
            InvalidInput,
            "expected a whole number from {} to {}",
            allowed.start(),
            allowed.end()
        )
    };
    *field(&mut engine.remote.write()) =
        number.filter(|it| allowed.contains(it)).ok_or_else(refusal)?;
    Ok(())
}
