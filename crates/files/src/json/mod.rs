//! JSON files: one array of records, or records one after another, as in JSON Lines.
//!
//! The `scanner` checks records and cuts them into their members' texts. A sample gives the `shape`
//! of the records, and a column is then converted from the texts only if a query reads it.

mod convert;
mod records;
mod scanner;
mod shape;

use std::sync::Arc;

use thalweg_exec::Source;
use thalweg_plan::{Field, Result};
use thalweg_vector::Buffer;

use self::convert::{Members, Target};
use self::records::{Arrangement, JsonSyntax};
use self::shape::Shape;
use crate::access::{PinnedFile, for_each_file};
use crate::options::Options;
use crate::text::{Evidence, Opening, Sampled, Text, TextFile, TextOptions};

pub(crate) struct JsonOptions {
    text: TextOptions,
    arrangement: Option<Arrangement>,
    /// Whether each record is an object whose members are the columns.
    records: Option<bool>,
    columns: Option<Vec<Field>>,
}

impl JsonOptions {
    pub fn parse(options: &mut Options, files: usize) -> Result<JsonOptions> {
        let arrangements = [
            ("auto", None),
            ("array", Some(Arrangement::Array)),
            ("newline_delimited", Some(Arrangement::Lines)),
            ("nd", Some(Arrangement::Lines)),
            ("unstructured", Some(Arrangement::Sequence)),
        ];
        let answers = [("auto", None), ("true", Some(true)), ("false", Some(false))];
        let array = options.is_on("array")?.then_some(Arrangement::Array);
        options.choice(&["auto_detect"], &[("true", ())])?;
        Ok(JsonOptions {
            text: TextOptions::parse(options, files)?,
            arrangement: options.choice(&["format"], &arrangements)?.flatten().or(array),
            records: options.choice(&["records"], &answers)?.flatten(),
            columns: options.fields(&["columns"])?.map(<[Field]>::to_vec),
        })
    }
}

/// A source for each file. All have the same columns, found from samples of all.
pub(crate) fn open(
    files: &[PinnedFile],
    options: &JsonOptions,
    opening: &Opening,
) -> Result<Vec<Arc<dyn Source>>> {
    let located = for_each_file(files, opening.interrupt, |file| {
        let mut text = Text::open(file, &options.text, opening.memory)?;
        Arrangement::find(&mut text, options).map(|arrangement| (text, arrangement))
    })?;
    let mut shape = Shape::Unknown;
    let mut samples = Vec::with_capacity(files.len());
    for (text, arrangement) in &located {
        let sampled = sample(text, *arrangement, options, opening, &mut shape);
        samples.push(sampled.map_err(|error| text.file.blame(error))?);
    }
    let members = columns(&shape, options).map_err(|error| files[0].blame(error))?;
    let source = |((text, arrangement), sampled)| {
        let (members, is_spread) = members.clone();
        let columns = members.fields();
        let syntax = JsonSyntax {
            arrangement,
            members,
            is_spread,
            ignore_errors: options.text.ignore_errors,
        };
        TextFile::source(text, syntax, columns, sampled, opening.cache)
    };
    Ok(located.into_iter().zip(samples).map(source).collect())
}

fn sample(
    text: &Text,
    arrangement: Arrangement,
    options: &JsonOptions,
    opening: &Opening,
    shape: &mut Shape,
) -> Result<Sampled> {
    let mut sampled = Sampled::default();
    sampled.extend(text, &arrangement, opening.interrupt, |block, rows| {
        let text = Buffer::from_vec(block.bytes);
        let records = arrangement.split(&text, block.is_last, options.text.ignore_errors)?;
        *rows += records.len();
        if options.columns.is_some() {
            return Ok(false);
        }
        shape.observe(&text, &records, &options.text.conventions)?;
        Ok(*rows < options.text.sample_size
            || shape.inferences().iter().any(|text| text.is_ambiguous()))
    })?;
    Ok(sampled)
}

/// The columns, and whether they are the members of each record rather than the record itself.
fn columns(shape: &Shape, options: &JsonOptions) -> Result<(Arc<Members>, bool)> {
    let is_spread = options.records != Some(false);
    if let Some(columns) = &options.columns {
        return Ok((Arc::new(Members::declared(columns, &options.text.conventions)?), is_spread));
    }
    Ok(match shape.target(&Evidence::of(shape.inferences()))? {
        Target::Struct(members) if is_spread => (members, true),
        whole => (Arc::new(Members::inferred(vec![("json".to_owned(), whole)])), false),
    })
}
