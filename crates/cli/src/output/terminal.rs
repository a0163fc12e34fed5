//! Standard output, with the care that a terminal needs.

use std::io::{self, IsTerminal, StdoutLock, Write};

use super::any_byte;
use crate::shell::ProgressLine;

/// The first byte of the control characters from U+0080 to U+009F, and of some others.
const HIGH_CONTROL_START: u8 = 0xC2;

/// On a terminal, shows control characters as escapes whatever the format.
pub struct Output<'a> {
    out: StdoutLock<'static>,
    is_terminal: bool,
    /// A byte that only the next can show to be harmless.
    held: Option<u8>,
    progress: Option<&'a ProgressLine>,
}

impl Output<'_> {
    pub fn new(progress: Option<&ProgressLine>) -> Output<'_> {
        let out = io::stdout().lock();
        Output { is_terminal: out.is_terminal(), out, held: None, progress }
    }
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_terminal {
            return self.out.write(bytes);
        }
        self.progress.take().inspect(|progress| progress.stop());
        let is_control = |byte: u8| byte.is_ascii_control() & (byte != b'\n') & (byte != b'\t');
        let needs_look = |byte| is_control(byte) | (byte == HIGH_CONTROL_START) | (byte == b'\r');
        if self.held.is_none() && !any_byte(bytes, needs_look) {
            return self.out.write(bytes);
        }
        let mut shown = Vec::with_capacity(bytes.len());
        let escape = |byte: u8| char::from(byte).escape_debug().to_string().into_bytes();
        for &byte in bytes {
            match (self.held.take(), byte) {
                (Some(HIGH_CONTROL_START), 0x80..=0x9F) => {
                    shown.extend(escape(byte));
                    continue;
                }
                (Some(b'\r'), b'\n') | (None, _) => {}
                (Some(b'\r'), _) => shown.extend(escape(b'\r')),
                (Some(held), _) => shown.push(held),
            }
            match byte {
                HIGH_CONTROL_START | b'\r' => self.held = Some(byte),
                _ if is_control(byte) => shown.extend(escape(byte)),
                _ => shown.push(byte),
            }
        }
        self.out.write_all(&shown).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
