//! A position in text that is being read.

/// The text that is still unread.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub fn is_done(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.0.first().copied()
    }

    /// Skips `byte` if it comes next.
    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        self.take(usize::from(self.peek() == Some(byte))).len() == 1
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Option<()> {
        self.eat(byte).then_some(())
    }

    /// Skips `word` if it comes next, in either case.
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found =
            self.0.get(..word.len()).is_some_and(|s| s.eq_ignore_ascii_case(word.as_bytes()));
        self.take(if found { word.len() } else { 0 });
        found
    }

    /// Reads an optional sign as 1 or -1.
    #[inline]
    pub fn sign(&mut self) -> i64 {
        if self.eat(b'-') {
            return -1;
        }
        self.eat(b'+');
        1
    }

    #[inline]
    pub fn take(&mut self, count: usize) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(count);
        taken
    }

    #[inline]
    pub fn take_while(&mut self, test: impl Fn(&u8) -> bool) -> &'a [u8] {
        self.take(self.0.iter().take_while(|byte| test(byte)).count())
    }

    #[inline]
    pub fn skip_spaces(&mut self) {
        self.0 = self.0.trim_ascii_start();
    }

    /// Reads one digit or more, up to `most`, which must be under 19.
    #[inline]
    pub fn number(&mut self, most: usize) -> Option<i64> {
        let digits = self.take(self.0.iter().take(most).take_while(|b| b.is_ascii_digit()).count());
        let value = digits.iter().fold(0, |value, digit| value * 10 + i64::from(digit - b'0'));
        (!digits.is_empty()).then_some(value)
    }

    /// Reads the digits after a point, as billionths.
    #[inline]
    pub fn billionths(&mut self) -> i64 {
        let digits = self.take_while(u8::is_ascii_digit);
        let digit = |place: usize| digits.get(place).map_or(0, |digit| i64::from(digit - b'0'));
        (0..9).fold(0, |value, place| value * 10 + digit(place))
    }
}
