//! Paths into JSON: `$.a[0]`, the pointer `/a/0`, or a bare key.

use thalweg_plan::{Result, bail, error};

use super::{Json, Kind};
use crate::parse::Cursor;

#[derive(Default)]
pub struct Path(Vec<Step>);

pub enum Step {
    Key(Vec<u8>),
    /// Counted from the end if negative.
    Index(i64),
    /// A part of a pointer, which is a key or an index as the value requires.
    Either(String),
    /// `[#]`: the place after an array's last element.
    End,
    AllMembers,
    AllElements,
}

impl Path {
    pub fn index(index: i64) -> Path {
        Path(vec![Step::Index(index)])
    }

    pub fn parse(text: &str) -> Result<Path> {
        let steps = match text.as_bytes() {
            [] => Vec::new(),
            [b'$', rest @ ..] => steps(Cursor(rest)).ok_or_else(|| {
                error!(Binder, "'{text}' is not a JSON path")
                    .with_hint("a path is $ and then any of .key, .\"key\", .*, [0], [#-1] and [*]")
            })?,
            [b'/', ..] => {
                let unescape =
                    |part: &str| Step::Either(part.replace("~1", "/").replace("~0", "~"));
                text.split('/').skip(1).map(unescape).collect()
            }
            key => vec![Step::Key(key.to_vec())],
        };
        Ok(Path(steps))
    }

    /// Parses a path that must lead to one value at most.
    pub fn single(text: &str) -> Result<Path> {
        let path = Path::parse(text)?;
        if path.has_wildcard() {
            bail!(InvalidInput, "the JSON path '{text}' cannot have a wildcard here");
        }
        Ok(path)
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    pub fn has_wildcard(&self) -> bool {
        self.0.iter().any(|step| matches!(step, Step::AllMembers | Step::AllElements))
    }

    /// The value at a path with no wildcard.
    pub fn find<'a>(&self, json: Json<'a>) -> Option<Json<'a>> {
        self.0.iter().try_fold(json, |json, step| step.follow(json))
    }

    pub fn find_all<'a>(&self, json: Json<'a>) -> Vec<Json<'a>> {
        self.0.iter().fold(vec![json], |found, step| match step {
            Step::AllMembers => found.iter().flat_map(|it| it.members()).map(|it| it.1).collect(),
            Step::AllElements => found.iter().flat_map(|it| it.elements()).collect(),
            _ => found.into_iter().filter_map(|json| step.follow(json)).collect(),
        })
    }
}

impl Step {
    pub fn follow<'a>(&self, json: Json<'a>) -> Option<Json<'a>> {
        match self {
            Step::Key(key) => json.member(key),
            Step::Index(index @ 0..) => json.elements().nth(*index as usize),
            Step::Index(index) => {
                json.elements().nth(json.elements().count().checked_add_signed(*index as isize)?)
            }
            Step::Either(part) if json.kind() == Kind::Array => {
                json.elements().nth(part.parse().ok()?)
            }
            Step::Either(part) => json.member(part.as_bytes()),
            Step::End | Step::AllMembers | Step::AllElements => None,
        }
    }
}

fn steps(mut cursor: Cursor) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    while !cursor.is_done() {
        steps.push(if cursor.eat_word(".\"") {
            let key = cursor.take_while(|&byte| byte != b'"');
            cursor.expect(b'"').map(|()| Step::Key(key.to_vec()))?
        } else if cursor.eat(b'.') {
            match cursor.take_while(|byte| !b".[".contains(byte)) {
                b"" | b"**" => return None,
                b"*" => Step::AllMembers,
                key => Step::Key(key.to_vec()),
            }
        } else if cursor.eat_word("[*]") {
            Step::AllElements
        } else if cursor.eat_word("[#]") {
            Step::End
        } else {
            cursor.expect(b'[')?;
            cursor.eat(b'#');
            let index = cursor.sign() * cursor.number(18)?;
            cursor.expect(b']').map(|()| Step::Index(index))?
        });
    }
    Some(steps)
}
