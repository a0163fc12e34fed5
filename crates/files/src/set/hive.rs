//! Columns whose values are in the names of folders, as in `sales/year=2025/data.parquet`.

use std::collections::BTreeMap;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use thalweg_plan::{DataType, Field, Result, Value, error};
use thalweg_vector::Vector;

use crate::access::PinnedFile;
use crate::options::Options;
use crate::text::{Conventions, Evidence, Inference, Reading};

const NULL_FOLDER: &str = "__HIVE_DEFAULT_PARTITION__";

/// All that a file system or a pattern could give a meaning to.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Debug)]
pub(super) struct HiveOptions {
    /// `None` means if all files have the same keys.
    is_on: Option<bool>,
    types: Vec<Field>,
    infers_types: bool,
}

impl HiveOptions {
    pub fn parse(options: &mut Options) -> Result<HiveOptions> {
        let types = options.fields(&["hive_types"])?;
        Ok(HiveOptions {
            is_on: options.flag(&["hive_partitioning"])?.or(types.map(|_| true)),
            types: types.unwrap_or_default().to_vec(),
            infers_types: options.flag(&["hive_types_autocast"])?.unwrap_or(true),
        })
    }

    /// Each key, in order of name, with its value for each file.
    pub fn columns(&self, files: &[PinnedFile]) -> Result<Vec<(Field, Vector)>> {
        let keys: Vec<_> = files.iter().map(|file| folder_values(file.path())).collect();
        let odd = keys.iter().position(|own| !own.keys().eq(keys[0].keys()));
        match (self.is_on, odd) {
            (Some(false), _) | (None, Some(_)) => return Ok(Vec::new()),
            (Some(true), Some(odd)) => {
                let first = files[0].path().display();
                let error = error!(InvalidInput, "its folders do not have the keys of {first}");
                return Err(files[odd].blame(error));
            }
            (_, None) => {}
        }
        let is_key =
            |field: &&Field| keys[0].keys().any(|key| key.eq_ignore_ascii_case(&field.name));
        if let Some(Field { name, .. }) = self.types.iter().find(|field| !is_key(field)) {
            return Err(
                error!(Binder, "no folder has the key \"{name}\"").suggest(name, keys[0].keys())
            );
        }
        let column = |key: &String| {
            let text = Vector::from_values(&DataType::Varchar, keys.iter().map(|own| &own[key]));
            let reading = self.reading(key, &text)?;
            let (values, failed) = reading.read(&text)?;
            match failed.rows().first().map(|&file| file as usize) {
                Some(file) => Err(files[file].blame(reading.mismatch(text.strings().get(file)))),
                None => Ok((Field::new(key, reading.ty), values)),
            }
        };
        keys[0].keys().map(column).collect()
    }

    fn reading(&self, key: &str, text: &Vector) -> Result<Reading> {
        if let Some(declared) = self.types.iter().find(|field| field.name.eq_ignore_ascii_case(key))
        {
            return Ok(Reading::cast(declared.ty.clone()));
        }
        let mut inference = Inference::of_any_type(&Conventions::default(), false);
        inference.observe(text)?;
        let is_usual = |reading: &Reading| {
            self.infers_types
                && matches!(reading.ty, DataType::BigInt | DataType::Date | DataType::Timestamp)
        };
        Ok(inference
            .conclude(None, &Evidence::default())
            .ok()
            .filter(is_usual)
            .unwrap_or(Reading::TEXT))
    }
}

/// The text or NULL that each folder above a file gives its key. Of two, the deeper counts.
pub fn folder_values(file: &Path) -> BTreeMap<String, Value> {
    let decoded =
        |text: &str| percent_decode_str(text).decode_utf8().map_or(text.into(), String::from);
    let pair = |folder: &std::ffi::OsStr| {
        let (key, value) = folder.to_str()?.split_once('=').filter(|(key, _)| !key.is_empty())?;
        let value = if value == NULL_FOLDER { Value::Null } else { Value::text(&decoded(value)) };
        Some((decoded(key), value))
    };
    file.parent().into_iter().flatten().filter_map(pair).collect()
}

/// The name of one folder, whatever the key and the value hold.
pub fn folder_name(key: &str, value: Option<&str>) -> String {
    let encoded = |text| utf8_percent_encode(text, ESCAPED).to_string();
    let value = match value {
        None => NULL_FOLDER.to_owned(),
        Some(NULL_FOLDER) => NULL_FOLDER.replacen('_', "%5F", 1),
        Some(value) => encoded(value),
    };
    format!("{}={value}", encoded(key))
}
