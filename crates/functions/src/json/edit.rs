//! Changing one part of a JSON value, by splicing its text. All text here is compact.

use std::ops::Range;

use super::path::Step;
use super::{Json, Kind, Path, write_string};
use crate::rows::as_text;

/// The value with `new` in place of what is at the path, if anything is.
pub fn replaced(text: &[u8], path: &Path, new: &[u8]) -> Option<Vec<u8>> {
    Some(spliced(text, span(text, path.find(Json(text))?), new))
}

/// The value with `new` at the path, if nothing is there and something can be.
pub fn inserted(text: &[u8], path: &Path, new: &[u8]) -> Option<Vec<u8>> {
    let (mut parent, mut missing) = (Json(text), path.steps());
    while let Some(child) = missing.first()?.follow(parent) {
        (parent, missing) = (child, &missing[1..]);
    }
    let is_empty = parent.children().next().is_none();
    let (mut before, mut closers) = (String::from(if is_empty { "" } else { "," }), Vec::new());
    write_label(&mut before, &missing[0], parent)?;
    for step in &missing[1..] {
        let empty = if matches!(step, Step::Key(_) | Step::Either(_)) { b"{}" } else { b"[]" };
        before.push(empty[0].into());
        closers.push(empty[1]);
        write_label(&mut before, step, Json(empty))?;
    }
    closers.reverse();
    let closer = span(text, parent).end - 1;
    Some(spliced(text, closer..closer, &[before.as_bytes(), new, &closers].concat()))
}

/// The value without the member or element at the path, if there is one.
pub fn removed(text: &[u8], path: &Path) -> Option<Vec<u8>> {
    let (last, steps) = path.steps().split_last()?;
    let parent = steps.iter().try_fold(Json(text), |json, step| step.follow(json))?;
    let child = last.follow(parent)?;
    let Range { mut start, mut end } = span(text, child);
    if parent.kind() == Kind::Object {
        let key = parent.children().take_while(|it| it.0.len() > child.0.len()).last()?;
        start = span(text, key).start;
    }
    match (text[start - 1], text[end]) {
        (b',', _) => start -= 1,
        (_, b',') => end += 1,
        _ => {}
    }
    Some(spliced(text, start..end, b""))
}

/// Writes what stands before a new last child of `parent`, if `step` can lead to one.
fn write_label(out: &mut String, step: &Step, parent: Json) -> Option<()> {
    let is_next = |index: i64| index == parent.elements().count() as i64;
    let key = match (parent.kind(), step) {
        (Kind::Object, Step::Key(key)) => as_text(key),
        (Kind::Object, Step::Either(key)) => key,
        (Kind::Array, Step::End) => return Some(()),
        (Kind::Array, Step::Index(index)) => return is_next(*index).then_some(()),
        (Kind::Array, Step::Either(part)) => {
            return (part == "-" || part.parse().is_ok_and(is_next)).then_some(());
        }
        _ => return None,
    };
    write_string(out, key);
    out.push(':');
    Some(())
}

/// Where `part` lies in `text`, to whose end it runs on.
fn span(text: &[u8], part: Json) -> Range<usize> {
    let start = text.len() - part.0.len();
    start..start + part.raw().len()
}

fn spliced(text: &[u8], old: Range<usize>, new: &[u8]) -> Vec<u8> {
    [&text[..old.start], new, &text[old.end..]].concat()
}
