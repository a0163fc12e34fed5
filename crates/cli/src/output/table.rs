//! Aligned tables, for people to read.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{self, Write};
use std::ops::Range;

use thalweg::{DataType, Field, TextBatch};
use unicode_width::UnicodeWidthStr;

use super::fitting::{fitted, shortened};
use super::{Batches, PrintError, Printed, Printer, any_byte};

pub fn write_boxed(
    out: &mut impl Write,
    style: &Printer,
    columns: &[Field],
    type_name: fn(&DataType) -> String,
    batches: Batches,
) -> Printed {
    let shown = Shown::gather(batches, style.most_rows)?;
    let types: Vec<_> = columns.iter().map(|column| type_name(&column.ty)).collect();
    let names = || columns.iter().map(|column| Some(column.name.as_bytes()));
    let types = || types.iter().map(|ty| Some(ty.as_bytes()));

    let mut grid = Grid::new(columns, style.null(), "│", false);
    shown.rows().for_each(|row| grid.fit(row));
    if style.header {
        grid.fit(names());
        grid.fit(types());
    }
    let hidden = style.width.map_or(0, |room| grid.narrow(room));

    grid.write_rule(out, ["┌", "┬", "┐"])?;
    if style.header {
        grid.write_row(out, names())?;
        grid.write_row(out, types())?;
        grid.write_rule(out, ["├", "┼", "┤"])?;
    }
    let is_cut = shown.total > style.most_rows;
    for (number, row) in shown.rows().enumerate() {
        if is_cut && number == style.most_rows / 2 {
            grid.write_row(out, columns.iter().map(|_| Some("…".as_bytes())))?;
        }
        grid.write_row(out, row)?;
    }
    grid.write_rule(out, ["└", "┴", "┘"])?;
    if is_cut {
        writeln!(out, "{} rows, of which {} are shown", shown.total, style.most_rows)?;
    }
    if hidden > 0 {
        writeln!(out, "{} columns, of which {} are shown", columns.len(), columns.len() - hidden)?;
    }
    Ok(())
}

pub fn write_markdown(
    out: &mut impl Write,
    style: &Printer,
    columns: &[Field],
    batches: Batches,
) -> Printed {
    let shown = Shown::gather(batches, usize::MAX)?;
    let names = || columns.iter().map(|column| Some(column.name.as_bytes()));
    let mut grid = Grid::new(columns, style.null(), "|", true);
    shown.rows().for_each(|row| grid.fit(row));
    if style.header {
        grid.fit(names());
        grid.write_row(out, names())?;
        for &(width, to_right) in &grid.columns {
            write!(out, "|{}{}", "-".repeat(width + 1), if to_right { ':' } else { '-' })?;
        }
        writeln!(out, "|")?;
    }
    Ok(shown.rows().try_for_each(|row| grid.write_row(out, row))?)
}

/// Writes lines that are laid out already, as those of a plan are.
pub fn write_bare(out: &mut impl Write, batches: Batches) -> Printed {
    for line in Shown::gather(batches, usize::MAX)?.rows().flatten().flatten() {
        out.write_all(&escaped(line, false).0)?;
        writeln!(out)?;
    }
    Ok(())
}

/// The first and last rows of a result.
struct Shown {
    /// Each batch with the number of its first row.
    batches: Vec<(usize, TextBatch)>,
    total: usize,
    from_each_end: usize,
}

impl Shown {
    fn gather(batches: Batches, most_rows: usize) -> Result<Shown, PrintError> {
        let from_each_end = most_rows / 2;
        let (mut head, mut tail, mut total) = (Vec::new(), VecDeque::new(), 0);
        for batch in batches {
            let (first, batch) = (total, batch?);
            total += batch.len();
            if first < from_each_end {
                head.push((first, batch));
            } else {
                tail.push_back((first, batch));
            }
            while tail.get(1).is_some_and(|(next, _)| total - next >= from_each_end) {
                tail.pop_front();
            }
        }
        head.extend(tail);
        Ok(Shown { batches: head, total, from_each_end })
    }

    fn rows(&self) -> impl Iterator<Item = impl Iterator<Item = Option<&[u8]>>> {
        let is_shown = |row: usize| row.min(self.total - 1 - row) < self.from_each_end;
        self.batches.iter().flat_map(move |(first, batch)| {
            (0..batch.len())
                .filter(move |row| is_shown(first + row))
                .map(|row| batch.row_bytes(row))
        })
    }
}

struct Grid<'a> {
    /// Each column's width, and whether it is aligned to the right.
    columns: Vec<(usize, bool)>,
    /// The columns that there is no room for. The first of them marks the gap.
    hidden: Range<usize>,
    null: &'a [u8],
    border: &'static str,
    is_markdown: bool,
}

impl<'a> Grid<'a> {
    fn new(columns: &[Field], null: &'a str, border: &'static str, is_markdown: bool) -> Grid<'a> {
        let columns = columns.iter().map(|column| (1, column.ty.is_numeric())).collect();
        Grid { columns, hidden: 0..0, null: null.as_bytes(), border, is_markdown }
    }

    fn fit<'c>(&mut self, row: impl Iterator<Item = Option<&'c [u8]>>) {
        for ((width, _), cell) in self.columns.iter_mut().zip(row) {
            *width = escaped(cell.unwrap_or(self.null), self.is_markdown).1.max(*width);
        }
    }

    /// Makes the table no wider than `room`, and returns how many columns that hides.
    fn narrow(&mut self, room: usize) -> usize {
        let widths = fitted(&self.columns, room);
        let start = widths.iter().take_while(|width| width.is_some()).count();
        self.hidden = start..start + widths.iter().filter(|width| width.is_none()).count();
        self.columns
            .iter_mut()
            .zip(widths)
            .for_each(|(column, width)| column.0 = width.unwrap_or(1));
        self.hidden.len()
    }

    fn has_place(&self, column: usize) -> bool {
        column == self.hidden.start || !self.hidden.contains(&column)
    }

    fn write_row<'c>(
        &self,
        out: &mut impl Write,
        row: impl Iterator<Item = Option<&'c [u8]>>,
    ) -> io::Result<()> {
        let cells = self.columns.iter().zip(row).enumerate().filter(|(at, _)| self.has_place(*at));
        for (at, (&(width, to_right), cell)) in cells {
            let cell = if self.hidden.contains(&at) { Some("…".as_bytes()) } else { cell };
            let (mut text, mut taken) = escaped(cell.unwrap_or(self.null), self.is_markdown);
            if taken > width {
                let (start, start_width) = shortened(&String::from_utf8_lossy(&text), width);
                (text, taken) = (start.into_bytes().into(), start_width);
            }
            let spare = width - taken;
            out.write_all(self.border.as_bytes())?;
            write_spaces(out, 1 + if to_right { spare } else { 0 })?;
            out.write_all(&text)?;
            write_spaces(out, 1 + if to_right { 0 } else { spare })?;
        }
        out.write_all(self.border.as_bytes())?;
        out.write_all(b"\n")
    }

    fn write_rule(&self, out: &mut impl Write, [left, cross, right]: [&str; 3]) -> io::Result<()> {
        let placed = self.columns.iter().enumerate().filter(|(at, _)| self.has_place(*at));
        let spans: Vec<_> = placed.map(|(_, (width, _))| "─".repeat(width + 2)).collect();
        writeln!(out, "{left}{}{right}", spans.join(cross))
    }
}

fn write_spaces(out: &mut impl Write, count: usize) -> io::Result<()> {
    const SPACES: [u8; 64] = [b' '; 64];
    (0..count / SPACES.len()).try_for_each(|_| out.write_all(&SPACES))?;
    out.write_all(&SPACES[..count % SPACES.len()])
}

/// The text with nothing that could break a line, steer the terminal or, in Markdown, end a cell or
/// turn into markup; and how many columns of the terminal it takes.
pub fn escaped(text: &[u8], is_markdown: bool) -> (Cow<'_, [u8]>, usize) {
    let is_markup = |c: char| is_markdown && matches!(c, '\\' | '|' | '<' | '[' | '*' | '`' | '&');
    if !any_byte(text, |byte| !(b' '..=b'~').contains(&byte) | is_markup(byte.into())) {
        return (text.into(), text.len());
    }
    let mut escaped = String::new();
    for c in String::from_utf8_lossy(text).chars() {
        match c {
            _ if c.is_control() => escaped.extend(c.escape_debug()),
            _ if is_markup(c) => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    let width = escaped.width();
    (escaped.into_bytes().into(), width)
}
