//! Rewrites the syntax that only Postgres has, as tools use it on the catalog.

use thalweg::TokenKind;

use crate::postgres::variables::Variables;

/// The types that stand for an object of the catalog: text converts to its oid, and back.
const OBJECT_TYPES: [&str; 4] = ["regclass", "regtype", "regnamespace", "regproc"];

/// Types of the catalog's columns, with ours for each.
const TYPES: [(&str, &str); 4] =
    [("oid", "BIGINT"), ("name", "VARCHAR"), ("\"char\"", "VARCHAR"), ("int2vector", "SMALLINT[]")];

#[derive(Clone)]
struct Token {
    kind: TokenKind,
    text: String,
}

impl Token {
    fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    fn is_name(&self) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::QuotedName)
    }

    /// A whole expression, or a part of one that is not to be rewritten again.
    fn made(text: String) -> Token {
        Token { kind: TokenKind::Other, text }
    }
}

/// The statement in the engine's dialect, or `None` if it needs no change. Only one that mentions
/// something of the catalog is looked at.
pub fn adapt(text: &str) -> Option<String> {
    let concerns_catalog = |word: &str| {
        word.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("pg_"))
            || ["current_setting", "_pg_expandarray", "to_regtype", "to_regclass"]
                .iter()
                .chain(&OBJECT_TYPES)
                .any(|it| it.eq_ignore_ascii_case(word))
    };
    let tokens = || thalweg::tokens(text).map(|(kind, span)| (kind, &text[span.start..span.end]));
    tokens().find(|&(kind, word)| kind == TokenKind::Word && concerns_catalog(word))?;

    // Each token is added in turn, and may complete something that is then replaced.
    let (mut out, mut is_changed) = (Vec::new(), false);
    for (kind, text) in tokens() {
        out.push(Token { kind, text: text.into() });
        if let Some((length, replacement)) = replacement(&out) {
            out.truncate(out.len() - length);
            out.extend(replacement);
            is_changed = true;
        }
    }
    is_changed.then(|| joined(&out))
}

/// How many of the last tokens to replace, and by what.
fn replacement(tokens: &[Token]) -> Option<(usize, Vec<Token>)> {
    let object_type = |token: &Token| OBJECT_TYPES.into_iter().find(|it| token.is(it));
    match tokens {
        [.., schema, dot] if schema.is("pg_catalog") && dot.is(".") => Some((2, vec![])),
        [.., schema, dot, name]
            if schema.is("information_schema") && dot.is(".") && name.text.starts_with("_pg_") =>
        {
            Some((3, vec![name.clone()]))
        }
        [.., word, open, symbol, close] if word.is("OPERATOR") && open.is("(") && close.is(")") => {
            Some((4, vec![symbol.clone()]))
        }
        [.., word, name]
            if word.is("COLLATE")
                && ["default", "\"default\"", "\"C\""].iter().any(|it| name.is(it)) =>
        {
            Some((2, vec![]))
        }
        // The engine's own settings keep their types, if they are named in the text.
        [.., function, open, name] if function.is("current_setting") && open.is("(") => {
            let is_own = name.kind == TokenKind::String
                && Variables::find(name.text.trim_matches('\'')).is_none();
            let lookup = Token { text: "pg_setting".into(), ..function.clone() };
            (!is_own).then(|| (3, vec![lookup, open.clone(), name.clone()]))
        }
        [.., name] if name.is("json_build_object") => {
            Some((1, vec![Token { text: "json_object".into(), ..name.clone() }]))
        }
        // An `int2vector` is text to most tools, but some subscript it.
        [before @ .., open]
            if open.is("[") && before.last()?.text.to_lowercase().ends_with("indoption") =>
        {
            let operand = &before[operand_start(before)?..];
            let list = format!("(string_split({}, ' ')::SMALLINT[])[", joined(operand));
            Some((operand.len() + 1, vec![Token::made(list)]))
        }
        [before @ .., cast, name] if cast.is("::") => match object_type(name) {
            Some(ty) => {
                let operand = &before[operand_start(before)?..];
                Some((operand.len() + 2, vec![converted(operand, ty)]))
            }
            None => own_type(name).map(|ty| (1, vec![ty])),
        },
        [.., word, name, close] if word.is("AS") && close.is(")") => {
            let ty = own_type(name).or(object_type(name).map(|_| name.clone()))?;
            let open = opening(tokens)?;
            tokens[..open].last().filter(|it| it.is("CAST"))?;
            let operand = &tokens[open + 1..tokens.len() - 3];
            let cast = match object_type(name) {
                Some(ty) => converted(operand, ty),
                None => Token::made(format!("CAST({} AS {})", joined(operand), ty.text)),
            };
            Some((operand.len() + 5, vec![cast]))
        }
        // It stands both in FROM and among the columns, as no macro can.
        [.., close] if close.is(")") => {
            let name = opening(tokens)?.checked_sub(1)?;
            let none = Token::made("unnest([]::BIGINT[])".into());
            tokens[name].is("pg_partition_ancestors").then(|| (tokens.len() - name, vec![none]))
        }
        _ => None,
    }
}

fn own_type(name: &Token) -> Option<Token> {
    let (_, own) = TYPES.iter().find(|(theirs, _)| name.is(theirs))?;
    Some(Token { kind: TokenKind::Word, text: (*own).into() })
}

/// A written name is wanted as an oid, to compare with. A column's oid is wanted as a name, to show.
fn converted(operand: &[Token], ty: &str) -> Token {
    let is_written = matches!(
        operand.first(),
        Some(Token { kind: TokenKind::String | TokenKind::Parameter, .. })
    );
    let function = if is_written { format!("to_{ty}") } else { format!("pg_{ty}_name") };
    Token::made(format!("{function}({})", joined(operand)))
}

/// Where the expression starts that a `::` after these tokens applies to.
fn operand_start(tokens: &[Token]) -> Option<usize> {
    let mut start = tokens.len();
    loop {
        start = start.checked_sub(1)?;
        if tokens[start].is(")") {
            start = opening(&tokens[..=start])?;
            let is_function = |it: &Token| it.is_name() && !thalweg::is_reserved_word(&it.text);
            start -= usize::from(tokens[..start].last().is_some_and(is_function));
        }
        match tokens[..start].last() {
            Some(link) if link.is(".") || link.is("::") => start -= 1,
            _ => return Some(start),
        }
    }
}

/// The place of the parenthesis that the last token closes. The search is bounded, so that a
/// statement of nothing but parentheses takes linear time.
fn opening(tokens: &[Token]) -> Option<usize> {
    const FARTHEST: usize = 1000;
    let mut depth = 0;
    let back = tokens.iter().rev().take(FARTHEST).position(|token| {
        depth += i32::from(token.is(")")) - i32::from(token.is("("));
        depth == 0
    });
    Some(tokens.len() - 1 - back?)
}

fn joined(tokens: &[Token]) -> String {
    tokens.iter().map(|token| &*token.text).collect::<Vec<_>>().join(" ")
}
