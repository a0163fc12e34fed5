//! The page index: where each page starts, and the bounds of its values.
//!
//! The `parquet` crate loads it only for a whole file. A scan needs it for few columns of few row
//! groups, so it is parsed here, a piece at a time.

use std::ops::Range;

use parquet::file::metadata::ColumnChunkMetaData;
use thalweg_plan::{Bounds, Result};

use super::corrupt;
use super::footer::Footer;
use super::statistics::Stored;
use super::thrift::Thrift;
use crate::access::OpenFile;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PageStart {
    /// Of the page's header, in the file.
    pub offset: u64,
    /// Within the row group.
    pub row: usize,
}

#[derive(Debug)]
pub(super) struct PageBounds {
    pub rows: Range<usize>,
    pub bounds: Bounds,
}

fn read(file: &OpenFile, offset: Option<i64>, len: Option<i32>) -> Result<Option<Vec<u8>>> {
    let place = offset.zip(len).filter(|&(offset, len)| offset > 0 && len > 0);
    place.map(|(offset, len)| file.read_vec(offset as u64, len as usize)).transpose()
}

/// The data pages of a flat column, in order, if the file has an offset index.
pub(super) fn page_starts(
    file: &OpenFile,
    chunk: &ColumnChunkMetaData,
) -> Result<Option<Vec<PageStart>>> {
    let Some(bytes) = read(file, chunk.offset_index_offset(), chunk.offset_index_length())? else {
        return Ok(None);
    };
    let page = |thrift: &mut Thrift| {
        let mut page = PageStart::default();
        thrift.fields(|thrift, field, wire| match field {
            1 => thrift.int().map(|offset| page.offset = offset as u64),
            3 => thrift.int().map(|row| page.row = row as usize),
            _ => thrift.skip(wire),
        })?;
        Ok(page)
    };
    let mut pages = Vec::new();
    Thrift::new(&bytes).fields(|thrift, field, wire| match field {
        1 => thrift.list(page).map(|list| pages = list),
        _ => thrift.skip(wire),
    })?;
    let is_inside = |page: &PageStart| page.row <= chunk.num_values() as usize;
    if !pages.is_sorted_by_key(|page| page.row) || !pages.iter().all(is_inside) {
        return Err(corrupt("the offset index is out of order"));
    }
    Ok(Some(pages))
}

/// The bounds of each page of a flat column. Empty if the file does not have them.
pub(super) fn page_bounds(
    file: &OpenFile,
    footer: &Footer,
    group: usize,
    column: usize,
) -> Result<Vec<PageBounds>> {
    let chunk = footer.leaf(group, column);
    let bytes = read(file, chunk.column_index_offset(), chunk.column_index_length())?;
    let (Some(bytes), Some(starts)) = (bytes, page_starts(file, chunk)?) else {
        return Ok(Vec::new());
    };
    let (mut is_null, mut mins, mut maxes, mut nulls) = (vec![], vec![], vec![], vec![]);
    Thrift::new(&bytes).fields(|thrift, field, wire| match field {
        1 => thrift.list(Thrift::flag).map(|list| is_null = list),
        2 => thrift.list(Thrift::binary).map(|list| mins = list),
        3 => thrift.list(Thrift::binary).map(|list| maxes = list),
        5 => thrift.list(Thrift::int).map(|list| nulls = list),
        _ => thrift.skip(wire),
    })?;
    if [is_null.len(), mins.len(), maxes.len()] != [starts.len(); 3] {
        return Err(corrupt("the column index and the offset index differ in pages"));
    }
    let page = |at: usize| {
        let end = starts.get(at + 1).map_or(chunk.num_values() as usize, |next| next.row);
        let rows = starts[at].row..end;
        // Some writers mark a page as all NULL when they merely have no bounds for it, so only
        // the count is believed.
        let stored = Stored {
            min: (!is_null[at]).then_some(mins[at]),
            max: (!is_null[at]).then_some(maxes[at]),
            is_legacy: false,
            nulls: nulls
                .get(at)
                .and_then(|&count| u64::try_from(count).ok())
                .filter(|&count| !is_null[at] || count == rows.len() as u64),
            rows: rows.len() as u64,
        };
        PageBounds { bounds: footer.bounds(column, &stored), rows }
    };
    Ok((0..starts.len()).map(page).collect())
}
