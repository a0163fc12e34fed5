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

impl Parser<'_> {
    fn redacted(&mut self, redactor: &mut Redactor) -> Result<String> {
        let mut sql = String::new();
        // For each level of brackets, whether a number that stands alone there is no value.
        let mut keeps_numbers = vec![false];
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
            let ends_item = after.is_empty()
                || after.starts_with(|c: char| c.is_alphabetic() || ",);".contains(c));
            let is_alone = matches!(last, "BY" | "," | "(") && ends_item && !is_operator(after);
            let is_kept = last == "#" || (is_alone && keeps_numbers.last() == Some(&true));
            match token.kind {
                Kind::Number if !is_kept => sql += &redactor.value(self.source(token.span)),
                Kind::QuotedName => {
                    let name = redactor.name(&literal::unquote(self.source(token.span)));
                    sql += &format!("\"{name}\"");
                }
                _ => sql += self.source(token.span),
            }
            match (token.key, keeps_numbers.last_mut()) {
                ("(" | "[" | "{", _) => keeps_numbers.push(SIZED_TYPES.contains(&last)),
                (")" | "]" | "}", _) => _ = keeps_numbers.pop(),
                ("BY", Some(keeps)) => *keeps = matches!(last, "ORDER" | "GROUP"),
                ("SELECT" | "VALUES" | "FROM" | "RETURNING" | "SET" | "LIMIT", Some(keeps)) => {
                    *keeps = false
                }
                _ => {}
            }
        }
        Ok(sql)
    }
}

fn is_operator(word: &str) -> bool {
    matches!(word, "IN" | "NOT" | "BETWEEN" | "IS" | "AND" | "OR" | "LIKE")
}

#[cfg(test)]
mod tests {
    use super::*;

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
