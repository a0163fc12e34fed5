//! Short text that is built on the stack, several times quicker than `write!` builds it.

/// Room for any number, date or timestamp.
pub struct Ascii {
    bytes: [u8; 48],
    len: usize,
}

impl Ascii {
    pub fn new() -> Ascii {
        Ascii { bytes: [0; 48], len: 0 }
    }

    #[inline(always)]
    pub fn push(&mut self, text: &str) -> &mut Ascii {
        self.bytes[self.len..self.len + text.len()].copy_from_slice(text.as_bytes());
        self.len += text.len();
        self
    }

    /// Appends a number, with zeros before it up to `width` digits.
    #[inline(always)]
    pub fn number(&mut self, mut number: u64, width: usize) -> &mut Ascii {
        let fits = 10_u64.checked_pow(width as u32).is_none_or(|limit| number < limit);
        let digits = if fits { width } else { number.ilog10() as usize + 1 };
        for digit in self.bytes[self.len..self.len + digits].iter_mut().rev() {
            (*digit, number) = (b'0' + (number % 10) as u8, number / 10);
        }
        self.len += digits;
        self
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.len]).unwrap_or_default()
    }
}
