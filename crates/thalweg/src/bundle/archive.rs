//! A bundle as a zip file.

use std::fmt::Display;
use std::io::{Cursor, Read, Write};

use serde::{Deserialize, Serialize};
use thalweg_plan::{Error, Result, bail, error};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::Bundle;
use crate::session_macros::VERSION;

/// For the archive, and for each file in it.
pub const MOST_BYTES: u64 = 64 << 20;

const FORMAT: u32 = 1;
const VERSION_FILE: &str = "version.json";
const BUNDLE_FILE: &str = "bundle.json";

#[derive(Serialize, Deserialize)]
struct Version {
    format: u32,
    written_by: String,
}

/// `others` are for people. Only the two JSON files are needed to plan again.
pub fn pack(
    bundle: &Bundle,
    others: impl Iterator<Item = (&'static str, String)>,
) -> Result<Vec<u8>> {
    let failure = |cause: &dyn Display| error!(Internal, "cannot make the bundle: {cause}");
    let version = Version { format: FORMAT, written_by: format!("Thalweg {VERSION}") };
    let own = [
        (VERSION_FILE, serde_json::to_string_pretty(&version).map_err(|it| failure(&it))?),
        (BUNDLE_FILE, serde_json::to_string_pretty(bundle).map_err(|it| failure(&it))?),
        ("statement.sql", bundle.statement.clone()),
    ];
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in own.into_iter().chain(others) {
        zip.start_file(name, SimpleFileOptions::default()).map_err(|it| failure(&it))?;
        zip.write_all(text.as_bytes()).map_err(|it| failure(&it))?;
    }
    Ok(zip.finish().map_err(|it| failure(&it))?.into_inner())
}

/// Also returns the text of the file `other`, if there is one.
pub fn unpack(bytes: &[u8], other: &str) -> Result<(Bundle, Option<String>)> {
    let mut zip = ZipArchive::new(Cursor::new(bytes)).map_err(damaged("the archive"))?;
    let mut read = |name: &'static str| {
        read_text(&mut zip, name)?.ok_or_else(|| error!(InvalidInput, "{name} is missing"))
    };
    let version = serde_json::from_str(&read(VERSION_FILE)?).map_err(damaged(VERSION_FILE))?;
    let Version { format, written_by } = version;
    if format != FORMAT {
        bail!(
            InvalidInput,
            "its format is {format}, by {written_by}, and this version reads {FORMAT}"
        );
    }
    let bundle = serde_json::from_str(&read(BUNDLE_FILE)?).map_err(damaged(BUNDLE_FILE))?;
    Ok((bundle, read_text(&mut zip, other)?))
}

fn read_text(zip: &mut ZipArchive<Cursor<&[u8]>>, name: &str) -> Result<Option<String>> {
    let Some(index) = zip.index_for_name(name) else { return Ok(None) };
    let (file, mut text) = (zip.by_index(index).map_err(damaged(name))?, String::new());
    if file.take(MOST_BYTES + 1).read_to_string(&mut text).map_err(damaged(name))? as u64
        > MOST_BYTES
    {
        bail!(InvalidInput, "{name} is larger than the limit of {} MiB", MOST_BYTES >> 20);
    }
    Ok(Some(text))
}

fn damaged<E: Display>(part: &str) -> impl Fn(E) -> Error {
    move |cause| error!(InvalidInput, "cannot read {part}: {cause}")
}
