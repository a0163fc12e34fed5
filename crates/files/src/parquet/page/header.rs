//! Page headers. The field numbers are those of `parquet.thrift`.

use thalweg_plan::Result;

use crate::parquet::corrupt;
use crate::parquet::thrift::Thrift;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PageKind {
    /// Levels, each led by its length, and then values, all compressed together.
    DataV1,
    /// Levels that are never compressed, and then values.
    DataV2,
    Dictionary,
    /// Readers are to pass over it.
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    Plain,
    Dictionary,
    /// Runs and bit-packed groups.
    Hybrid,
    #[default]
    Rare,
}

impl Encoding {
    fn from_number(number: i64) -> Encoding {
        match number {
            0 => Encoding::Plain,
            2 | 8 => Encoding::Dictionary,
            3 => Encoding::Hybrid,
            _ => Encoding::Rare,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct PageHeader {
    pub kind: PageKind,
    /// Where in the file the page's bytes start, just after the header.
    pub offset: u64,
    pub stored_len: usize,
    pub plain_len: usize,
    pub crc: Option<u32>,
    /// Rows, NULLs among them, or a dictionary's entries.
    pub count: usize,
    pub encoding: Encoding,
    pub level_encoding: Encoding,
    /// In version 2, the bytes of each kind of level.
    pub repetition_len: usize,
    pub definition_len: usize,
    /// In version 2, whether the values were left as they are, whatever the column's codec.
    pub is_uncompressed: bool,
}

impl PageHeader {
    /// Reads the header that starts at `start` in the file.
    pub(in crate::parquet) fn parse(thrift: &mut Thrift, start: u64) -> Result<PageHeader> {
        let available = thrift.remaining();
        let mut header = PageHeader::default();
        let mut declared = None;
        thrift.fields(|thrift, field, wire| {
            match field {
                1 => declared = Some(thrift.int()?),
                2 => header.plain_len = thrift.size()?,
                3 => header.stored_len = thrift.size()?,
                4 => header.crc = Some(thrift.int()? as u32),
                5 => header.parse_details(thrift, PageKind::DataV1)?,
                7 => header.parse_details(thrift, PageKind::Dictionary)?,
                8 => header.parse_details(thrift, PageKind::DataV2)?,
                _ => thrift.skip(wire)?,
            }
            Ok(())
        })?;
        let kind = match declared.ok_or_else(|| corrupt("a page has no type"))? {
            0 => PageKind::DataV1,
            2 => PageKind::Dictionary,
            3 => PageKind::DataV2,
            _ => PageKind::Other,
        };
        if kind != header.kind {
            return Err(corrupt("a page's header does not suit its type"));
        }
        header.offset = start + (available - thrift.remaining()) as u64;
        Ok(header)
    }

    pub fn end(&self) -> u64 {
        self.offset + self.stored_len as u64
    }

    /// The number of rows that the page holds.
    pub fn rows(&self) -> usize {
        if matches!(self.kind, PageKind::DataV1 | PageKind::DataV2) { self.count } else { 0 }
    }

    fn parse_details(&mut self, thrift: &mut Thrift, kind: PageKind) -> Result<()> {
        use PageKind::*;
        (self.kind, self.level_encoding) = (kind, Encoding::Hybrid);
        thrift.fields(|thrift, field, wire| {
            match (kind, field) {
                (_, 1) => self.count = thrift.size()?,
                (DataV1 | Dictionary, 2) | (DataV2, 4) => {
                    self.encoding = Encoding::from_number(thrift.int()?);
                }
                (DataV1, 3) => self.level_encoding = Encoding::from_number(thrift.int()?),
                (DataV2, 5) => self.definition_len = thrift.size()?,
                (DataV2, 6) => self.repetition_len = thrift.size()?,
                (DataV2, 7) => self.is_uncompressed = !wire.is_true(),
                _ => thrift.skip(wire)?,
            }
            Ok(())
        })
    }
}
