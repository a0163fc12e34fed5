//! CSV files.
//!
//! Opening one takes three steps: `dialect` finds how fields are separated and quoted, `layout`
//! finds where the table starts and whether it has a header, and a sample gives the columns' types.

mod dialect;
mod header;
mod layout;
mod options;
mod records;
mod tokenizer;

pub(crate) use options::CsvOptions;

use std::sync::Arc;

use foldhash::HashMap;
use thalweg_exec::Source;
use thalweg_plan::{DataType, Field, Result, bail, error};
use thalweg_vector::Mask;

use self::records::CsvSyntax;
use crate::access::{PinnedFile, for_each_file};
use crate::set::{common_type, distinct_names};
use crate::text::{Evidence, Inference, Opening, Reading, Sampled, Syntax, Text, TextFile};

/// A file whose types are not settled yet.
struct Sniffed {
    text: Text,
    syntax: CsvSyntax,
    names: Vec<String>,
    columns: Vec<Inference>,
    sampled: Sampled,
}

/// A source for each file. Files that are empty have no columns.
pub(crate) fn open(
    files: &[PinnedFile],
    options: &CsvOptions,
    opening: &Opening,
) -> Result<Vec<Arc<dyn Source>>> {
    let mut sniffed =
        for_each_file(files, opening.interrupt, |file| sniff(file, options, opening))?;
    for (name, _) in options.types.iter().filter(|(name, _)| !name.is_empty()) {
        let names = || sniffed.iter().flat_map(|file| &file.names);
        if !names().any(|known| known.eq_ignore_ascii_case(name)) {
            return Err(error!(Binder, "a type is given for \"{name}\", which is not a column")
                .suggest(name, names()));
        }
    }
    let evidence = Evidence::of(sniffed.iter().flat_map(|file| &file.columns));
    for file in &mut sniffed {
        file.conclude(options, &evidence).map_err(|error| file.text.file.blame(error))?;
    }
    reconcile(&mut sniffed);
    let source = |Sniffed { text, syntax, names, sampled, .. }| {
        let types = syntax.readings.iter().map(|reading: &Reading| reading.ty.clone());
        let columns = names.into_iter().zip(types).map(|(name, ty)| Field::new(name, ty)).collect();
        TextFile::source(text, syntax, columns, sampled, opening.cache)
    };
    Ok(sniffed.into_iter().map(source).collect())
}

fn sniff(file: &PinnedFile, options: &CsvOptions, opening: &Opening) -> Result<Sniffed> {
    let mut text = Text::open(file, &options.text, opening.memory)?;
    let table = layout::find(&text, options)?;
    text.start = table.start;
    let syntax = CsvSyntax::new(&table, options);
    let mut columns = vec![options.inference(&table.dialect); table.width];
    let mut sampled = Sampled::default();
    sampled.extend(&text, &syntax, opening.interrupt, |block, rows| {
        let (records, count) = syntax.records(block)?;
        let is_sampling = *rows < options.text.sample_size;
        for (at, column) in columns.iter_mut().enumerate() {
            if is_sampling || column.is_ambiguous() {
                column.observe(&syntax.text(&records, at, &Mask::filled(count, true)))?;
            }
        }
        *rows += count;
        // Sorted dates may take many rows to reach a thirteenth day.
        Ok(*rows < options.text.sample_size || columns.iter().any(Inference::is_ambiguous))
    })?;
    let names = column_names(table.header, table.width, options)?;
    Ok(Sniffed { text, syntax, names, columns, sampled })
}

fn column_names(header: Vec<String>, width: usize, options: &CsvOptions) -> Result<Vec<String>> {
    if options.names.len() > width && width > 0 {
        bail!(InvalidInput, "{} names are given for {width} columns", options.names.len());
    }
    let digits = width.saturating_sub(1).to_string().len();
    let name = |at: usize| {
        let given = options.names.get(at).or(header.get(at)).filter(|name| !name.is_empty());
        given.cloned().unwrap_or_else(|| format!("column{at:0digits$}"))
    };
    Ok(distinct_names((0..width).map(name)))
}

impl Sniffed {
    fn conclude(&mut self, options: &CsvOptions, evidence: &Evidence) -> Result<()> {
        let reading = |(at, (name, column)): (usize, (&String, &Inference))| {
            let declared = options.declared_type(at, name);
            let reading = match declared.map(|ty| options.text.conventions.reading(ty)) {
                Some(told) if !told.is_cast() => Ok(told),
                _ => column.conclude(declared, evidence),
            };
            reading.map_err(|error| error.within(format_args!("column \"{name}\"")))
        };
        let columns = self.names.iter().zip(&self.columns).enumerate();
        self.syntax.readings = columns.map(reading).collect::<Result<_>>()?;
        Ok(())
    }
}

/// Makes the files agree on each column. Where their types have nothing in common it is text, as
/// it was written, and a file that showed no value takes after the others.
fn reconcile(files: &mut [Sniffed]) {
    let mut agreed: HashMap<String, Reading> = HashMap::default();
    for file in &*files {
        let columns = file.names.iter().zip(&file.columns).zip(&file.syntax.readings);
        for ((name, _), reading) in columns.filter(|((_, column), _)| column.has_values()) {
            let so_far = agreed.entry(name.to_lowercase()).or_insert_with(|| reading.clone());
            match common_type(&so_far.ty, &reading.ty) {
                Some(ty) if ty == so_far.ty => {}
                Some(ty) if ty == reading.ty => *so_far = reading.clone(),
                _ => *so_far = Reading::TEXT,
            }
        }
    }
    for file in files {
        for ((name, column), reading) in
            file.names.iter().zip(&file.columns).zip(&mut file.syntax.readings)
        {
            let Some(agreed) = agreed.get(&name.to_lowercase()) else { continue };
            if agreed.ty == DataType::Varchar || !column.has_values() {
                *reading = agreed.clone();
            } else if agreed.ty == DataType::Double {
                // A cast would round where a reading objects.
                reading.ty = DataType::Double;
            }
        }
    }
}
