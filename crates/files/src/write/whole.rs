//! Small files that are no tables, such as bundles.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use thalweg_plan::{Result, bail};

use super::staging::StagedFile;
use crate::access::io_error;
use crate::{Access, Files};

impl Files {
    /// Replaces the file at once, or not at all.
    pub fn write_whole(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.policy().check(Path::new(path), Access::Write)?;
        let written = StagedFile::create(Path::new(path)).and_then(|(staged, mut file)| {
            file.write_all(bytes).map_err(io_error)?;
            staged.commit()
        });
        written.map_err(|error| error.within(format!("cannot write '{path}'")))
    }

    pub fn read_whole(&self, path: &str, most_bytes: u64) -> Result<Vec<u8>> {
        self.policy().check(Path::new(path), Access::Read)?;
        let mut bytes = Vec::new();
        let read =
            File::open(path).and_then(|file| file.take(most_bytes + 1).read_to_end(&mut bytes));
        if read.map_err(|cause| io_error(cause).within(format!("cannot read '{path}'")))? as u64
            > most_bytes
        {
            bail!(InvalidInput, "'{path}' is larger than the limit of {most_bytes} bytes");
        }
        Ok(bytes)
    }
}
