//! Writing a text format: batches become lines in parallel, and are compressed in parallel too.

use std::io::Write;
use std::sync::Arc;

use rayon::prelude::*;
use thalweg_exec::CHUNK_ROWS;
use thalweg_plan::Result;
use thalweg_vector::Batch;

use super::{Encoder, Encoding, Output};
use crate::access::io_error;
use crate::options::Options;
use crate::text::Compression;

/// How rows are written as text.
pub(super) trait Lines: Send + Sync + 'static {
    const EXTENSION: &str;

    fn opening(&self) -> Vec<u8>;

    /// `is_first` says that no row came before.
    fn append(&self, batch: &Batch, is_first: bool, out: &mut Vec<u8>) -> Result<()>;

    fn closing(&self) -> &[u8] {
        b""
    }
}

pub(super) fn encoding(
    lines: impl Lines,
    path: &str,
    options: &mut Options,
) -> Result<Arc<dyn Encoding>> {
    let compression = Compression::option(options)?.unwrap_or(Compression::of_path(path).0);
    Ok(Arc::new(TextEncoding { lines, compression }))
}

struct TextEncoding<L> {
    lines: L,
    compression: Compression,
}

impl<L: Lines> TextEncoding<L> {
    /// Both codecs allow a file to be pieces that were compressed apart.
    fn compress(&self, text: Vec<u8>) -> Result<Vec<u8>> {
        let compressed = match self.compression {
            Compression::None => Ok(text),
            Compression::Gzip => {
                let mut encoder =
                    flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
                encoder.write_all(&text).and_then(|()| encoder.finish())
            }
            Compression::Zstd => zstd::bulk::compress(&text, zstd::DEFAULT_COMPRESSION_LEVEL),
        };
        compressed.map_err(io_error)
    }
}

impl<L: Lines> Encoding for TextEncoding<L> {
    fn extension(&self) -> String {
        match self.compression {
            Compression::None => L::EXTENSION.to_owned(),
            Compression::Gzip => format!("{}.gz", L::EXTENSION),
            Compression::Zstd => format!("{}.zst", L::EXTENSION),
        }
    }

    fn group_rows(&self, _: usize) -> usize {
        CHUNK_ROWS
    }

    fn start(self: Arc<Self>, mut file: Output) -> Result<Box<dyn Encoder>> {
        file.write_all(&self.compress(self.lines.opening())?).map_err(io_error)?;
        Ok(Box::new(TextEncoder { encoding: self, file, has_rows: false, written: 0 }))
    }
}

struct TextEncoder<L> {
    encoding: Arc<TextEncoding<L>>,
    file: Output,
    has_rows: bool,
    written: u64,
}

impl<L: Lines> Encoder for TextEncoder<L> {
    fn write(&mut self, batches: &[Batch]) -> Result<()> {
        /// TUNING: enough to keep threads busy, and few enough to compress well.
        const PIECES: usize = 16;
        let is_start = !std::mem::replace(&mut self.has_rows, true);
        let encode = |(piece, batches): (usize, &[Batch])| {
            let mut text = Vec::new();
            for batch in batches {
                self.encoding.lines.append(
                    batch,
                    is_start && piece == 0 && text.is_empty(),
                    &mut text,
                )?;
            }
            self.encoding.compress(text)
        };
        let pieces = batches.par_chunks(batches.len().div_ceil(PIECES)).enumerate().map(encode);
        let pieces: Vec<Vec<u8>> = pieces.collect::<Result<_>>()?;
        pieces.iter().try_for_each(|piece| self.file.write_all(piece)).map_err(io_error)?;
        self.written += pieces.iter().map(|piece| piece.len() as u64).sum::<u64>();
        self.file.rest();
        Ok(())
    }

    fn written_bytes(&self) -> u64 {
        self.written
    }

    fn held_bytes(&self) -> usize {
        size_of::<Self>()
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        match self.encoding.lines.closing() {
            [] => Ok(()),
            closing => {
                self.file.write_all(&self.encoding.compress(closing.to_vec())?).map_err(io_error)
            }
        }
    }
}
