//! The codecs that pages are compressed with.

use std::cell::RefCell;
use std::io::{self, Read};

use parquet::basic::CompressionCodec as Codec;
use thalweg_plan::{Result, bail};

use crate::parquet::corrupt;

thread_local! {
    /// A context takes longer to make than a small page does to decompress.
    static ZSTD: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
}

/// Fills `out`, which has the length that the page's header promises.
pub fn decompress(codec: Codec, stored: &[u8], out: &mut [u8]) -> Result<()> {
    if out.is_empty() {
        return Ok(());
    }
    let written = match codec {
        Codec::UNCOMPRESSED => drain(stored, out),
        Codec::SNAPPY => super::snappy::decompress(stored, out),
        Codec::ZSTD => ZSTD.with_borrow_mut(|zstd| zstd.decompress_to_buffer(stored, out)),
        Codec::GZIP => drain(flate2::bufread::MultiGzDecoder::new(stored), out),
        Codec::BROTLI => drain(brotli::Decompressor::new(stored, 32 << 10), out),
        Codec::LZ4_RAW => lz4_block(stored, out),
        // Writers have meant three formats by this name.
        Codec::LZ4 => lz4_hadoop(stored, out)
            .or_else(|_| drain(lz4_flex::frame::FrameDecoder::new(stored), out))
            .or_else(|_| lz4_block(stored, out)),
        Codec::LZO => bail!(NotImplemented, "LZO compression is not supported"),
    };
    match written {
        Ok(written) if written == out.len() => Ok(()),
        Ok(_) => Err(corrupt("a page is not as long as its header says")),
        Err(cause) => Err(corrupt(format_args!("a page does not decompress: {cause}"))),
    }
}

/// Reads to the end, where a codec checks its sum. Counts one more byte if there are too many.
fn drain(mut reader: impl Read, out: &mut [u8]) -> io::Result<usize> {
    reader.read_exact(out)?;
    Ok(out.len() + reader.read(&mut [0])?)
}

fn lz4_block(stored: &[u8], out: &mut [u8]) -> io::Result<usize> {
    lz4_flex::block::decompress_into(stored, out).map_err(io::Error::other)
}

/// Blocks, each led by its plain and its stored length.
fn lz4_hadoop(mut stored: &[u8], out: &mut [u8]) -> io::Result<usize> {
    let mut written = 0;
    while let Some((lengths, rest)) = stored.split_first_chunk::<8>() {
        let lengths = u64::from_be_bytes(*lengths);
        let split = rest.split_at_checked(lengths as u32 as usize);
        let (block, rest) = split.ok_or(io::ErrorKind::UnexpectedEof)?;
        let len = lz4_block(block, &mut out[written..])?;
        if len as u64 != lengths >> 32 {
            return Err(io::ErrorKind::InvalidData.into());
        }
        (written, stored) = (written + len, rest);
    }
    if stored.is_empty() { Ok(written) } else { Err(io::ErrorKind::InvalidData.into()) }
}
