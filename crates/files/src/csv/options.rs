//! What the user says of a CSV file. All else is found from the file.

use thalweg_plan::{DataType, Result, bail};

use super::tokenizer::Dialect;
use crate::options::{Options, texts};
use crate::text::{Inference, Notation, TextOptions};

pub(crate) struct CsvOptions {
    pub text: TextOptions,
    pub delimiter: Option<u8>,
    /// `Some(None)` turns quoting off.
    pub quote: Option<Option<u8>>,
    pub escape: Option<Option<u8>>,
    pub comment: Option<u8>,
    pub header: Option<bool>,
    pub skip: Option<usize>,
    pub nulls: Vec<String>,
    pub allow_quoted_nulls: Option<bool>,
    pub null_padding: bool,
    pub keep_blank_rows: bool,
    /// For the first columns.
    pub names: Vec<String>,
    /// By name or, where the name is empty, by position.
    pub types: Vec<(String, DataType)>,
    /// The number of columns, if they are all declared.
    pub width: Option<usize>,
    all_varchar: bool,
}

impl CsvOptions {
    pub fn parse(options: &mut Options, files: usize) -> Result<CsvOptions> {
        let mut text = TextOptions::parse(options, files)?;
        let marks = [(".", Notation::Point), (",", Notation::Comma)];
        text.conventions.notation = options.choice(&["decimal_separator"], &marks)?;
        let columns = options.fields(&["columns"])?;
        let mut names = options.parsed(&["names", "column_names"], "a list of names", texts)?;
        let types = options.fields(&["types", "dtypes", "column_types"])?.unwrap_or_default();
        let mut types: Vec<_> =
            types.iter().map(|field| (field.name.clone(), field.ty.clone())).collect();
        if let Some(columns) = columns {
            names = Some(columns.iter().map(|field| field.name.clone()).collect());
            types = columns.iter().map(|field| (String::new(), field.ty.clone())).collect();
        }
        let mut csv = CsvOptions {
            text,
            delimiter: options.character(&["delim", "sep", "delimiter", "separator"])?.flatten(),
            quote: options.character(&["quote"])?,
            escape: options.character(&["escape"])?,
            comment: options.character(&["comment"])?.flatten(),
            header: options.flag(&["header"])?,
            skip: options.count(&["skip"])?,
            nulls: options
                .parsed(&["nullstr", "null"], "a text or a list", texts)?
                .unwrap_or(vec![String::new()]),
            allow_quoted_nulls: options.flag(&["allow_quoted_nulls"])?,
            null_padding: options.is_on("null_padding")?,
            keep_blank_rows: options.is_on("keep_blank_rows")?,
            all_varchar: options.is_on("all_varchar")?,
            names: names.unwrap_or_default(),
            width: columns.map(<[_]>::len),
            types,
        };
        if options.flag(&["auto_detect"])? == Some(false) {
            if csv.width.is_none() {
                bail!(Binder, "with auto_detect = false, the option columns must be given");
            }
            csv.delimiter.get_or_insert(b',');
            csv.quote.get_or_insert(Some(b'"'));
            csv.header.get_or_insert(false);
            csv.skip.get_or_insert(0);
        }
        if csv.delimiter.is_some() && csv.delimiter == csv.quote.unwrap_or(Some(b'"')) {
            bail!(Binder, "the delimiter and the quote must differ");
        }
        let taken = [csv.delimiter, csv.quote.unwrap_or(Some(b'"'))];
        if csv.comment.is_some() && taken.contains(&csv.comment) {
            bail!(Binder, "the comment mark must differ from the delimiter and the quote");
        }
        Ok(csv)
    }

    pub fn declared_type(&self, position: usize, name: &str) -> Option<&DataType> {
        let is_meant = |(at, (given, _)): &(usize, &(String, DataType))| {
            if given.is_empty() { *at == position } else { given.eq_ignore_ascii_case(name) }
        };
        let declared = self.types.iter().enumerate().find(is_meant).map(|(_, (_, ty))| ty);
        declared.or(self.all_varchar.then_some(&DataType::Varchar))
    }

    /// Where commas separate fields, one within a field is no decimal mark unless the user says so.
    pub(super) fn inference(&self, dialect: &Dialect) -> Inference {
        Inference::of_any_type(&self.text.conventions, dialect.delimiter != Some(b','))
    }
}
