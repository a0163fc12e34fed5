//! SQL with its literals replaced, for people who may see its shape but not its values.

use foldhash::HashMap;
use thalweg_plan::Result;

use super::{Parser, literal, parse};
use crate::ast::Literal;
use crate::lexer::Kind;

/// Functions whose first argument names a unit of time.
#[rustfmt::skip]
const TAKE_UNIT: &[&str] = &[
    "DATE_PART", "DATEPART", "DATE_TRUNC", "DATETRUNC", "DATE_DIFF", "DATEDIFF", "DATE_SUB",
    "DATESUB", "EXTRACT",
];
/// What may follow an item of ORDER BY or GROUP BY. The end has an empty key.
#[rustfmt::skip]
const ENDS_ITEM: &[&str] = &[
    "", ",", ")", ";", "ASC", "DESC", "NULLS", "ORDER", "LIMIT", "OFFSET", "FETCH", "HAVING",
    "WINDOW", "QUALIFY", "UNION", "EXCEPT", "INTERSECT",
];
const SIZED_TYPES: &[&str] = &["DECIMAL", "NUMERIC", "DEC", "VARCHAR", "CHAR"];

/// Makes up a value for each one that it meets, and the same again for the same. A stand-in tells
/// only what kind of thing its value looked like, so that the SQL still binds.
#[derive(Debug, Default)]
pub struct Redactor {
    stand_ins: HashMap<String, String>,
}

impl Redactor {
    /// Also drops comments. Plain names, positions in ORDER BY and GROUP BY, and sizes of types stay.
    pub fn sql(&mut self, sql: &str) -> Result<String> {
        parse(sql, |parser| parser.redacted(self))
    }

    pub fn value(&mut self, text: &str) -> String {
        let number = self.stand_ins.len() + 1;
        self.stand_ins.entry(text.into()).or_insert_with(|| stand_in(text, number)).clone()
    }

    /// Keeps a name of plain words. Any other may be a path, or the expression that made a column.
    pub fn name(&mut self, name: &str) -> String {
        let is_plain = !name.starts_with(|c: char| c.is_ascii_digit())
            && name.chars().all(|c| c.is_alphanumeric() || "_ ".contains(c));
        if is_plain { name.into() } else { self.value(name) }
    }

    /// The stand-in for a value that has been met.
    pub fn known(&self, text: &str) -> Option<&str> {
        self.stand_ins.get(text).map(String::as_str)
    }
}

fn stand_in(text: &str, number: usize) -> String {
    let shape: String = text.chars().map(|c| if c.is_ascii_digit() { '9' } else { c }).collect();
    let is_number = |text: &str| text.replace('_', "").parse::<f64>().is_ok();
    let is_quantity = text.split_once(' ').is_some_and(|(amount, _)| is_number(amount));
    if shape.starts_with("9999-9") {
        format!("{}-01-01", 2000 + number)
    } else if shape.starts_with("99:99") {
        format!("00:{:02}:{:02}", number / 60 % 60, number % 60)
    } else if shape.starts_with("$.") {
        format!("$.v{number}")
    } else if text.len() == 36 && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit()) {
        format!("00000000-0000-0000-0000-{number:012}")
    } else if is_number(text) {
        if shape.contains('.') { format!("0.{number}") } else { number.to_string() }
    } else if is_quantity {
        format!("{number} days")
    } else {
        let wildcard = |has: bool| if has { "%" } else { "" };
        format!("{}v{number}{}", wildcard(text.starts_with('%')), wildcard(text.ends_with('%')))
    }
}

/// What is known of one level of brackets.
#[derive(Clone, Copy, Default)]
struct Level {
    is_query: bool,
    /// Whether a number that stands alone is a position or a size, and so no value.
    keeps_numbers: bool,
    /// Whether a name that stands alone may be a value, as in the IN of a PIVOT.
    lists_values: bool,
}

impl Parser<'_> {
    fn redacted(&mut self, redactor: &mut Redactor) -> Result<String> {
        let mut sql = String::new();
        let mut levels = vec![Level { is_query: true, ..Level::default() }];
        let pivots = self.tokens.iter().any(|token| matches!(token.key, "PIVOT" | "PIVOT_WIDER"));
        while self.token().kind != Kind::End {
            let (token, after) = (self.token(), self.peek_at(1));
            let before =
                |back: usize| self.next.checked_sub(back).map_or("", |at| self.tokens[at].key);
            let (last, last_but_one) = (before(1), before(2));
            if self.next > 0 && !self.gap().is_empty() {
                sql.push(if self.gap().contains('\n') { '\n' } else { ' ' });
            }
            if self.at_string() {
                let text = self.string()?;
                let is_unit = last == "(" && TAKE_UNIT.contains(&last_but_one);
                sql += &Literal::String(if is_unit { text } else { redactor.value(&text) })
                    .to_string();
                continue;
            }
            self.advance();
            let level = levels.last().copied().unwrap_or_default();
            let is_alone = matches!(last, "BY" | "," | "(") && ENDS_ITEM.contains(&after);
            let is_kept = last == "#" || (is_alone && level.keeps_numbers);
            match token.kind {
                Kind::Number if !is_kept => {
                    // The rest of a number such as 0x1F is a word.
                    while self.token().kind == Kind::Word && self.gap().is_empty() {
                        self.advance();
                    }
                    sql += &redactor.value(self.source(self.since(token.span)));
                }
                Kind::Word | Kind::QuotedName
                    if level.lists_values && (is_alone || after == "AS") =>
                {
                    sql += &format!("'{}'", redactor.value(self.source(token.span)));
                }
                Kind::QuotedName => {
                    let name = redactor.name(&literal::unquote(self.source(token.span)));
                    sql += &format!("\"{name}\"");
                }
                _ => sql += self.source(token.span),
            }
            match (token.key, levels.last_mut()) {
                ("(" | "[" | "{", _) => levels.push(Level {
                    is_query: false,
                    keeps_numbers: SIZED_TYPES.contains(&last),
                    lists_values: pivots && last == "IN",
                }),
                (")" | "]" | "}", _) => _ = levels.pop(),
                ("BY", Some(level)) => {
                    level.keeps_numbers = level.is_query && matches!(last, "ORDER" | "GROUP");
                }
                ("SELECT", Some(level)) => *level = Level { is_query: true, ..Level::default() },
                ("VALUES" | "FROM" | "RETURNING" | "SET" | "LIMIT", Some(level)) => {
                    level.keeps_numbers = false
                }
                _ => {}
            }
        }
        Ok(sql)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_in_odd_places_go_too() {
        for sql in [
            "SELECT string_agg(b ORDER BY a, 987), 0x987 FROM t ORDER BY 987 ISNULL",
            "PIVOT t ON b IN (secret, \"secret\" AS other) USING count(*)",
        ] {
            let redacted = Redactor::default().sql(sql).unwrap();
            assert!(!redacted.contains("987") && !redacted.contains("secret"), "{redacted}");
        }
    }

    #[test]
    fn values_and_comments_go_and_the_shape_stays() {
        let sql = "SELECT date_trunc('month', d), 77::DECIMAL(9, 2) -- for Acme\n\
            FROM t WHERE a = 'x''y' AND b LIKE $$%x$$ AND c IN (77, 0.25) AND d > '1999-12-31' \
            AND e = 'x''y' /* 42 */ GROUP BY 1, 2 ORDER BY 2 DESC, 55 + a, 66 IN (a) LIMIT 99";
        let expected = "SELECT date_trunc('month', d), 1::DECIMAL(9, 2)\n\
            FROM t WHERE a = 'v2' AND b LIKE '%v3' AND c IN (1, 0.4) AND d > '2005-01-01' \
            AND e = 'v2' GROUP BY 1, 2 ORDER BY 2 DESC, 6 + a, 7 IN (a) LIMIT 8";
        assert_eq!(Redactor::default().sql(sql).unwrap(), expected);
    }
}
