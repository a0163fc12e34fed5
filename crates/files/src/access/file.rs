//! One version of a file.

use std::fs::{File, Metadata};
use std::hash::{Hash, Hasher};
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use thalweg_exec::Interrupt;
use thalweg_plan::{Error, Result, bail};

use super::{blame, io_error};
use crate::s3::{Object, ObjectReader};

/// Which file, in which state. The change time catches a rewrite that restores the other fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Version {
    device: u64,
    inode: u64,
    len: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Version {
    fn of(metadata: &Metadata) -> Version {
        Version {
            device: metadata.dev(),
            inode: metadata.ino(),
            len: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

/// A file as it was when a statement was bound. It is not held open, so there may be thousands.
#[derive(Clone, Debug)]
pub(crate) struct PinnedFile {
    path: Arc<Path>,
    pin: Pin,
}

#[derive(Clone, Debug)]
enum Pin {
    Local {
        version: Version,
        /// If the path is a pipe's, a nameless file with all that came out of it.
        spool: Option<Arc<File>>,
    },
    Object {
        object: Object,
        len: u64,
        /// The ETag, unless the object is known never to change.
        tag: Option<Arc<str>>,
    },
}

/// A version of a file as any machine that shares it sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PortablePin {
    /// Absolute, or a URL.
    pub path: String,
    pub len: u64,
    /// An object's ETag, or a local file's times.
    pub tag: Option<String>,
}

impl PartialEq for PinnedFile {
    fn eq(&self, other: &PinnedFile) -> bool {
        match (&self.pin, &other.pin) {
            (Pin::Local { version: a, .. }, Pin::Local { version: b, .. }) => {
                a == b && self.path == other.path
            }
            (
                Pin::Object { object: a, len, tag },
                Pin::Object { object: b, tag: other_tag, .. },
            ) => a == b && *len == other.len() && tag == other_tag,
            _ => false,
        }
    }
}

impl Eq for PinnedFile {}

impl Hash for PinnedFile {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.pin {
            Pin::Local { version, .. } => version.hash(state),
            Pin::Object { .. } => self.path.hash(state),
        }
    }
}

impl PinnedFile {
    /// The path must have passed the policy.
    pub fn new(path: &Path, metadata: &Metadata) -> PinnedFile {
        PinnedFile {
            path: path.into(),
            pin: Pin::Local { version: Version::of(metadata), spool: None },
        }
    }

    pub fn of_object(object: Object, len: u64, tag: Option<&str>) -> PinnedFile {
        let path = Path::new(&object.url()).into();
        PinnedFile { path, pin: Pin::Object { object, len, tag: tag.map(Arc::from) } }
    }

    /// The version of an object that has this ETag. A local file stays as it is.
    pub fn tagged(self, tag: Option<&str>) -> PinnedFile {
        match self.pin {
            Pin::Object { object, len, .. } => PinnedFile::of_object(object, len, tag),
            Pin::Local { .. } => self,
        }
    }

    /// `None` for a pipe, and for a path that is not text.
    pub fn portable(&self) -> Option<PortablePin> {
        let (path, tag) = match &self.pin {
            Pin::Local { spool: Some(_), .. } => return None,
            Pin::Local { version: Version { modified, changed, .. }, .. } => {
                (std::path::absolute(&self.path).ok()?, Some(format!("{modified:?} {changed:?}")))
            }
            Pin::Object { tag, .. } => (self.path.to_path_buf(), tag.as_deref().map(String::from)),
        };
        Some(PortablePin { path: path.into_os_string().into_string().ok()?, len: self.len(), tag })
    }

    /// Reads a pipe to its end. Finding types and scanning each read the bytes, so they are kept.
    pub(super) fn of_pipe(path: &Path, interrupt: &Interrupt) -> Result<PinnedFile> {
        const PIECE: u64 = 1 << 20;
        let pipe = File::open(path).map_err(io_error)?;
        let mut spool = tempfile::tempfile().map_err(io_error)?;
        while io::copy(&mut (&pipe).take(PIECE), &mut spool).map_err(io_error)? > 0 {
            interrupt.check()?;
        }
        let version = Version::of(&spool.metadata().map_err(io_error)?);
        Ok(PinnedFile { path: path.into(), pin: Pin::Local { version, spool: Some(spool.into()) } })
    }

    /// Waits, if the file has only just changed, until another change would get another time.
    pub(super) fn let_settle(&self) {
        /// File times may advance no more often than this.
        const CLOCK_TICK: Duration = Duration::from_millis(10);
        let Pin::Local { version: Version { changed: (seconds, nanos), .. }, .. } = self.pin else {
            return;
        };
        let changed = UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanos as u32);
        if let Ok(age) = changed.elapsed() {
            std::thread::sleep(CLOCK_TICK.saturating_sub(age));
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn len(&self) -> u64 {
        match self.pin {
            Pin::Local { version: Version { len, .. }, .. } | Pin::Object { len, .. } => len,
        }
    }

    /// Whether each read takes a request over the network.
    pub fn is_remote(&self) -> bool {
        matches!(self.pin, Pin::Object { .. })
    }

    /// The interrupt ends a read that waits for the network.
    pub fn open(&self, interrupt: &Interrupt) -> Result<OpenFile> {
        let bytes = match &self.pin {
            Pin::Local { version, spool } => {
                let file =
                    spool.as_ref().map_or_else(|| File::open(&self.path), |it| it.try_clone());
                Bytes::Local(file.map_err(io_error)?, *version)
            }
            Pin::Object { object, len, tag } => Bytes::Remote(ObjectReader::new(
                object.clone(),
                *len,
                tag.clone(),
                interrupt.clone(),
            )),
        };
        Ok(OpenFile { bytes, len: self.len() })
    }

    /// Names this file in an error that reading it caused.
    pub fn blame(&self, error: Error) -> Error {
        blame(self.path.display(), error)
    }
}

#[derive(Debug)]
pub(crate) struct OpenFile {
    bytes: Bytes,
    len: u64,
}

#[derive(Debug)]
enum Bytes {
    Local(File, Version),
    Remote(ObjectReader),
}

impl OpenFile {
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Says which stretches are read next, so that a remote file fetches them together.
    pub fn announce(&self, ranges: &[Range<u64>]) -> Result<()> {
        match &self.bytes {
            Bytes::Local(..) => Ok(()),
            Bytes::Remote(reader) => reader.announce(ranges),
        }
    }

    /// Fails unless the file has `len` bytes at `offset`. Call it before allocating for them.
    pub fn check_range(&self, offset: u64, len: usize) -> Result<()> {
        if offset.checked_add(len as u64).is_none_or(|end| end > self.len()) {
            bail!(Io, "the file is cut short or damaged: it has no {len} bytes at offset {offset}");
        }
        Ok(())
    }

    /// Fills `out`, and fails unless the bytes are those of the pinned version.
    pub fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.check_range(offset, out.len())?;
        let (file, version) = match &self.bytes {
            Bytes::Local(file, version) => (file, version),
            Bytes::Remote(reader) => return reader.read_at(offset, out),
        };
        let outcome = file.read_exact_at(out, offset);
        // A write sets the times before it changes a byte, so looking afterwards misses none.
        if Version::of(&file.metadata().map_err(io_error)?) != *version {
            bail!(Io, "the file changed while the statement was reading it");
        }
        outcome.map_err(io_error)
    }

    pub fn read_vec(&self, offset: u64, len: usize) -> Result<Vec<u8>> {
        self.check_range(offset, len)?;
        let mut bytes = vec![0; len];
        self.read_at(offset, &mut bytes).map(|()| bytes)
    }

    pub fn stream_from(self: Arc<Self>, offset: u64) -> FileStream {
        FileStream { file: self, offset }
    }
}

/// A file's bytes in order, for libraries that want them so.
pub(crate) struct FileStream {
    file: Arc<OpenFile>,
    offset: u64,
}

impl Read for FileStream {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = out.len().min(self.file.len().saturating_sub(self.offset) as usize);
        let outcome = self.file.read_at(self.offset, &mut out[..len]);
        outcome.map_err(|cause| io::Error::other(cause.message()))?;
        self.offset += len as u64;
        Ok(len)
    }
}
