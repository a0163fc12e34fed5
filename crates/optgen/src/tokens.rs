//! Splits a rule file into tokens.

use crate::Mistake;

const SYMBOLS: [&str; 15] =
    ["=>", "...", "(", ")", "[", "]", "{", "}", ",", ":", "&", "|", "^", "*", "?"];

pub struct Token<'a> {
    /// A symbol, a word or a `$variable`. Empty at the end of the file.
    pub text: &'a str,
    pub line: usize,
    /// The lines of comment directly above, joined by spaces.
    pub comment: String,
}

pub fn tokenize(text: &str) -> Result<Vec<Token<'_>>, Mistake> {
    let mut tokens = Vec::new();
    let mut comment = Vec::new();
    for (content, line) in text.lines().zip(1..) {
        let mut rest = content.trim();
        if let Some(words) = rest.strip_prefix('#') {
            comment.push(words.trim());
            continue;
        }
        let mut above = std::mem::take(&mut comment).join(" ");
        while let Some(first) = rest.chars().next().filter(|&first| first != '#') {
            let length = token_length(rest)
                .ok_or_else(|| Mistake::new(line, format!("unexpected `{first}`")))?;
            tokens.push(Token { text: &rest[..length], line, comment: std::mem::take(&mut above) });
            rest = rest[length..].trim_start();
        }
    }
    tokens.push(Token { text: "", line: text.lines().count(), comment: String::new() });
    Ok(tokens)
}

fn token_length(text: &str) -> Option<usize> {
    if let Some(symbol) = SYMBOLS.iter().find(|&symbol| text.starts_with(symbol)) {
        return Some(symbol.len());
    }
    let sigil = usize::from(text.starts_with('$'));
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let word = text.bytes().skip(sigil).take_while(is_in_word).count();
    (word > 0).then_some(sigil + word)
}
