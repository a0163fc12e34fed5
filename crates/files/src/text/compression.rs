//! Compression of whole files.

use std::io::{BufReader, Read};

use thalweg_plan::Result;

use crate::access::{FileStream, OpenFile, io_error};
use crate::options::Options;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Compression {
    None,
    Gzip,
    Zstd,
}

impl Compression {
    /// `None` if the option is missing or leaves the choice to us.
    pub fn option(options: &mut Options) -> Result<Option<Compression>> {
        let choices = [
            ("auto", None),
            ("auto_detect", None),
            ("none", Some(Compression::None)),
            ("uncompressed", Some(Compression::None)),
            ("gzip", Some(Compression::Gzip)),
            ("zstd", Some(Compression::Zstd)),
        ];
        Ok(options.choice(&["compression"], &choices)?.flatten())
    }

    /// What a file's name says, and the name without that part.
    pub fn of_path(path: &str) -> (Compression, &str) {
        match path.rsplit_once('.').map(|(stem, last)| (stem, last.to_ascii_lowercase())) {
            Some((stem, last)) if last == "gz" => (Compression::Gzip, stem),
            Some((stem, last)) if last == "zst" || last == "zstd" => (Compression::Zstd, stem),
            _ => (Compression::None, path),
        }
    }

    /// Neither mark is valid UTF-8, so no text is mistaken for one.
    pub fn of_content(file: &OpenFile) -> Result<Compression> {
        Ok(match file.read_vec(0, file.len().min(4) as usize)?[..] {
            [0x1f, 0x8b, ..] => Compression::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd] => Compression::Zstd,
            _ => Compression::None,
        })
    }

    pub fn reader(self, stored: FileStream) -> Result<Box<dyn Read + Send>> {
        let buffered = |stored| BufReader::with_capacity(128 << 10, stored);
        Ok(match self {
            Compression::None => Box::new(stored),
            Compression::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(buffered(stored))),
            Compression::Zstd => {
                Box::new(zstd::Decoder::with_buffer(buffered(stored)).map_err(io_error)?)
            }
        })
    }
}
