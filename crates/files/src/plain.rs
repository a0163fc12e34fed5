//! Files as plain bytes, for formats that are parsed elsewhere.

use std::io::Read;
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;
use thalweg_exec::Interrupt;
use thalweg_plan::{Result, bail};

use crate::Files;
use crate::access::PinnedFile;
use crate::format::Format;
use crate::text::Compression;

/// The latest answers of [`Files::has_line_starting`], which hold for any database.
static ANSWERS: Mutex<Vec<(Question, bool)>> = Mutex::new(Vec::new());

type Question = (PinnedFile, u64, u8);

impl Files {
    /// The bytes of the one file at `path`.
    pub fn read_plain(&self, path: &str, interrupt: &Interrupt) -> Result<impl Read + use<>> {
        Ok(Arc::new(self.only_file(path, interrupt)?.open(interrupt)?).stream_from(0))
    }

    /// The same, unpacked if they are gzip or zstd.
    pub fn read_decompressed(
        &self,
        path: &str,
        interrupt: &Interrupt,
    ) -> Result<Box<dyn Read + Send>> {
        let file = Arc::new(self.only_file(path, interrupt)?.open(interrupt)?);
        Compression::of_content(&file)?.reader(file.stream_from(0))
    }

    /// The paths of the files that a pattern matches, of which there is at least one.
    pub fn matching(&self, pattern: &str, interrupt: &Interrupt) -> Result<Vec<String>> {
        Ok(self
            .list(pattern, Format::Csv, interrupt)?
            .iter()
            .map(|file| file.path().to_string_lossy().into_owned())
            .collect())
    }

    /// Whether any line that starts after `offset` starts with `mark`. It searches on the current
    /// rayon pool.
    pub fn has_line_starting(
        &self,
        path: &str,
        offset: u64,
        mark: u8,
        interrupt: &Interrupt,
    ) -> Result<bool> {
        const PIECE: u64 = 256 << 10;
        const MOST_ANSWERS: usize = 64;
        let question = (self.only_file(path, interrupt)?, offset, mark);
        if let Some((_, answer)) = ANSWERS.lock().iter().find(|(asked, _)| *asked == question) {
            return Ok(*answer);
        }
        let file = question.0.open(interrupt)?;
        let search = |buffer: &mut Vec<u8>, piece: u64| {
            interrupt.check()?;
            // Pieces overlap by a byte, so that each line's start is seen with the end before it.
            let start = offset + piece * PIECE;
            buffer.resize((file.len() - start).min(PIECE + 1) as usize, 0);
            file.read_at(start, buffer)?;
            Ok(memchr::memmem::find(buffer, &[b'\n', mark]).is_some())
        };
        let pieces = (0..file.len().saturating_sub(offset).div_ceil(PIECE)).into_par_iter();
        let found =
            pieces.map_init(Vec::new, search).find_any(|found: &Result<bool>| *found != Ok(false));
        let answer = found.unwrap_or(Ok(false))?;
        let mut answers = ANSWERS.lock();
        answers.truncate(MOST_ANSWERS - 1);
        answers.insert(0, (question, answer));
        Ok(answer)
    }

    fn only_file(&self, path: &str, interrupt: &Interrupt) -> Result<PinnedFile> {
        match <[PinnedFile; 1]>::try_from(self.list(path, Format::Csv, interrupt)?) {
            Ok([file]) => Ok(file),
            Err(files) => {
                bail!(InvalidInput, "{path}: expected one file, but found {}", files.len())
            }
        }
    }
}
