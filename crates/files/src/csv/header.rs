//! Telling a header from a row of data.

use thalweg_functions::parse;
use thalweg_plan::{DataType, Error, Result, error};
use thalweg_vector::{Mask, Strings, Vector};

use super::CsvOptions;
use super::dialect::{Head, Row};
use crate::text::{Inference, Reading};

/// How many rows below a header are compared with it.
const COMPARED_ROWS: usize = 200;

pub(super) struct Finder<'a> {
    pub head: &'a Head,
    pub options: &'a CsvOptions,
}

/// What the types of a row's cells say of it, beside those of the rows below.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Likeness {
    /// Text stands above numbers or dates.
    Header,
    /// Dates, or a series of years, stand above other numbers.
    Periods,
    /// What may be a year stands above numbers that are none.
    Doubtful,
    /// All is text.
    Unknown,
    Data,
}

impl Finder<'_> {
    pub fn has_header(&self, rows: &[Row]) -> Result<bool> {
        let is_declared =
            |(cell, name): (&[u8], &String)| cell.eq_ignore_ascii_case(name.as_bytes());
        if self.head.cells(&rows[0]).zip(&self.options.names).any(is_declared) {
            return Ok(true);
        }
        // A first row that fits the declared columns is neither thrown away nor kept on a guess.
        match (self.likeness(rows)?, self.options.width) {
            (Likeness::Header, _) | (Likeness::Periods | Likeness::Unknown, None) => Ok(true),
            (Likeness::Data, _) | (Likeness::Doubtful, Some(_)) => Ok(false),
            (Likeness::Doubtful, None) | (Likeness::Periods, Some(_)) => Err(self.doubt(&rows[0])),
            (Likeness::Unknown, Some(_)) => {
                let fits_below = rows.get(1).map(|row| self.fits_types(row)).transpose()?;
                match (self.fits_types(&rows[0])?, fits_below) {
                    (Some(true), _) | (None, None) | (Some(false), Some(Some(false))) => Ok(false),
                    (Some(false), _) => Ok(true),
                    (None, Some(_)) => Err(self.doubt(&rows[0])),
                }
            }
        }
    }

    /// Whether a row's values are of the declared types. `None` if it has values only for text.
    fn fits_types(&self, row: &Row) -> Result<Option<bool>> {
        let mut fits = None;
        for (at, cell) in self.head.cells(row).enumerate().filter(|(_, cell)| self.is_value(cell)) {
            let declared = self.options.declared_type(at, "");
            if let Some(ty) = declared.filter(|&ty| *ty != DataType::Varchar) {
                let reads = Reading::cast(ty.clone()).reads_all(&self.vector(&[cell]))?;
                fits = Some(reads && fits != Some(false));
            }
        }
        Ok(fits)
    }

    fn doubt(&self, row: &Row) -> Error {
        let cells: Vec<_> = self.head.cells(row).map(String::from_utf8_lossy).collect();
        let shown: String = cells.join(", ").chars().take(60).collect();
        error!(InvalidInput, "the first row ({shown}) is ambiguous: it may be a header or data")
            .with_hint("pass header = true or header = false; in COPY, (HEADER) or (HEADER false)")
    }

    /// What years in `top` say of it, if its other cells are names.
    fn likeness_by_years(&self, top: &Row, columns: &[Vec<&[u8]>]) -> Result<Option<Likeness>> {
        let year = |cell: &[u8]| {
            let year: i32 = str::from_utf8(cell).ok()?.parse().ok()?;
            (1800..=2100).contains(&year).then_some(year)
        };
        let (mut years, mut below) = (Vec::new(), Vec::new());
        for (cell, column) in self.head.cells(top).zip(columns) {
            if let Some(year) = year(cell) {
                years.push(year);
                below.extend(column.iter().copied().filter(|cell| self.is_value(cell)));
            } else if !cell.is_empty() && !self.is_text(cell)? {
                return Ok(None);
            }
        }
        let years_below = below.iter().filter_map(|cell| year(cell)).count();
        let steps: Vec<i32> = years.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let is_series = [1, -1, 5, 10].iter().any(|step| steps.iter().all(|own| own == step));
        Ok(match is_series && !steps.is_empty() {
            _ if years_below == below.len() => None,
            true if 2 * years_below < below.len() => Some(Likeness::Periods),
            is_series => (is_series || years_below == 0).then_some(Likeness::Doubtful),
        })
    }

    pub fn likeness(&self, rows: &[Row]) -> Result<Likeness> {
        let (top, below) = (&rows[0], &rows[1..rows.len().min(COMPARED_ROWS)]);
        let mut columns: Vec<Vec<&[u8]>> = vec![Vec::new(); top.width()];
        for row in below.iter().filter(|row| row.width() >= top.width()) {
            columns
                .iter_mut()
                .zip(self.head.cells(row))
                .for_each(|(column, cell)| column.push(cell));
        }
        let by_years = self.likeness_by_years(top, &columns)?;
        let (mut likeness, mut has_dates) = (Likeness::Unknown, false);
        for (cell, column) in self.head.cells(top).zip(columns) {
            let mut inference = self.infer(self.options.inference(&self.head.dialect), &column)?;
            let has_words =
                column.iter().any(|cell| cell.len() > 1 && parse::boolean(cell).is_some());
            let is_typed_below = inference.is_typed();
            if inference.is_numeric() && parse::boolean(cell).is_none() {
                let own = self.infer(self.options.inference(&self.head.dialect), &[cell])?;
                has_dates |= own.is_typed() && !own.is_numeric();
            }
            inference = self.infer(inference, &[cell])?;
            match (is_typed_below, inference.is_typed()) {
                // One `no` among names does not make a column of booleans.
                (true, false)
                    if self.is_text(cell)? && (!has_words || self.is_all_text(top)?) =>
                {
                    let is_series =
                        by_years == Some(Likeness::Periods) && self.options.width.is_none();
                    return Ok(if is_series { Likeness::Periods } else { Likeness::Header });
                }
                (_, is_typed)
                    if !cell.is_empty()
                        && ((is_typed && is_typed_below) || !self.is_text(cell)?) =>
                {
                    likeness = Likeness::Data
                }
                _ => {}
            }
        }
        Ok(if has_dates { Likeness::Periods } else { by_years.unwrap_or(likeness) })
    }

    pub fn is_all_text(&self, row: &Row) -> Result<bool> {
        self.head
            .cells(row)
            .try_fold(true, |all, cell| Ok(all && (cell.is_empty() || self.is_text(cell)?)))
    }

    /// Whether a cell could name a column. Codes such as `007` do not, whereas `y` and `no` may.
    fn is_text(&self, cell: &[u8]) -> Result<bool> {
        let is_typed = self.infer(self.options.inference(&self.head.dialect), &[cell])?.is_typed();
        Ok((!is_typed || parse::boolean(cell).is_some()) && !cell.iter().all(u8::is_ascii_digit))
    }

    fn infer(&self, mut inference: Inference, cells: &[&[u8]]) -> Result<Inference> {
        inference.observe(&self.vector(cells))?;
        Ok(inference)
    }

    fn vector(&self, cells: &[&[u8]]) -> Vector {
        let valid = Mask::from_fn(cells.len(), |row| self.is_value(cells[row]));
        let cells = cells.iter().map(|cell| String::from_utf8_lossy(cell).into_owned());
        Vector::from(Strings::from_iter(cells)).with_validity(Some(&valid))
    }

    fn is_value(&self, cell: &[u8]) -> bool {
        !cell.is_empty() && !self.options.nulls.iter().any(|null| null.as_bytes() == cell)
    }
}
