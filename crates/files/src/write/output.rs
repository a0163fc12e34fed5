//! Where an encoder's bytes go.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// A local file. One that is known by its path can [`rest`](Self::rest) between writes, so that
/// thousands may be unfinished at once without running out of descriptors.
pub struct Output {
    file: Option<File>,
    path: Option<PathBuf>,
}

impl Output {
    pub(super) fn of(file: File) -> Output {
        Output { file: Some(file), path: None }
    }

    /// Makes the file, which must not exist, and its folder.
    pub(crate) fn create(path: &Path) -> io::Result<Output> {
        let file = File::create_new(path).or_else(|_| {
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            File::create_new(path)
        })?;
        Ok(Output { file: Some(file), path: Some(path.to_owned()) })
    }

    pub(super) fn rest(&mut self) {
        self.file.take_if(|_| self.path.is_some());
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match (&mut self.file, &self.path) {
            (Some(file), _) => file.write(bytes),
            (file, path) => {
                let path = path.as_ref().ok_or(io::ErrorKind::NotFound)?;
                file.insert(File::options().append(true).open(path)?).write(bytes)
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
