//! Regular expressions, in the syntax of RE2.

use std::borrow::Cow;
use std::ops::Range;

use regex::{Regex, RegexBuilder};
use thalweg_plan::{Argument, DataType, Field, Result, Value, bail, error};
use thalweg_vector::{Batch, Strings, Vector};

use super::slice::part_view;
use crate::lists::{build_lists, struct_of};
use crate::registry::{Call, Kernel, Typed, functions};
use crate::rows::{
    Input, as_text, check_length, complete_rows, each_row, kernel, rows, strictly, write_each,
};

functions! { Scalar:
    /// Whether the pattern matches anywhere. The options are `i` to ignore case, `s` to let `.` match
    /// a line break, and `l` to take the pattern literally.
    "regexp_matches": "VARCHAR, VARCHAR, const VARCHAR? -> BOOLEAN", typed_by(check_pattern)
        => |call| matches(call, Syntax::Anywhere);
    /// `SIMILAR TO`: whether the pattern matches the whole text.
    "regexp_full_match ~": "VARCHAR, VARCHAR, const VARCHAR? -> BOOLEAN", typed_by(check_pattern)
        => |call| matches(call, Syntax::Whole);
    /// `GLOB`: in the pattern, `*` is any text, `?` one character and `[a-z]` one of a set.
    "~~~": "VARCHAR, VARCHAR -> BOOLEAN" => |call| matches(call, Syntax::Glob);
    /// The first match or one of its groups, or '' if there is none.
    "regexp_extract": "VARCHAR, VARCHAR, const INTEGER?, VARCHAR? -> VARCHAR; VARCHAR, VARCHAR, const VARCHAR -> VARCHAR",
        typed_by(check_pattern) => extract;
    /// The groups of the first match, as a struct with these names.
    "regexp_extract": "VARCHAR, const VARCHAR, VARCHAR[], VARCHAR? -> STRUCT", typed_by(groups_type)
        => extract;
    /// All matches, or one group of each.
    "regexp_extract_all": "VARCHAR, VARCHAR, INTEGER?, const VARCHAR? -> VARCHAR[]", can_fail
        => extract_all;
    /// The text with the first match replaced, or with the option `g` all. `\1` stands for a group.
    "regexp_replace": "VARCHAR, VARCHAR, VARCHAR, const VARCHAR? -> VARCHAR", can_fail => replace;
    /// The parts between matches. A NULL pattern leaves the text whole.
    "regexp_split_to_array string_split_regex str_split_regex":
        "VARCHAR, VARCHAR, const VARCHAR? -> VARCHAR[]", sees_nulls, typed_by(check_pattern) => split;
    /// A pattern that matches just this text.
    "regexp_escape": "VARCHAR -> VARCHAR" => |_| rows!(|text: &str| escape(text));
}

#[derive(Clone, Copy)]
enum Syntax {
    Anywhere,
    Whole,
    Glob,
}

/// The pattern of a call, which is compiled once if it is constant.
struct Patterns {
    constant: Option<Regex>,
    options: String,
    syntax: Syntax,
}

/// The patterns of one batch.
struct Compiled<'a> {
    patterns: &'a Patterns,
    texts: Option<Cow<'a, Strings>>,
    seen: foldhash::HashMap<Vec<u8>, Regex>,
}

impl Patterns {
    /// Options, if the call has them, are its last argument and at `least_position` or later.
    fn new(call: &Call, syntax: Syntax, least_position: usize) -> Result<Patterns> {
        let last = least_position.max(call.arguments.len() - 1);
        let options = call.constant_text(last).unwrap_or_default().to_owned();
        // A bad pattern is an error only once a row needs it.
        let constant = call.constant_text(1).and_then(|it| compile(it, &options, syntax).ok());
        Ok(Patterns { constant, options, syntax })
    }

    fn of<'a>(&'a self, batch: &'a Batch) -> Compiled<'a> {
        let texts = self.constant.is_none().then(|| batch.columns[1].strings());
        Compiled { patterns: self, texts, seen: Default::default() }
    }
}

impl Compiled<'_> {
    #[inline]
    fn at(&mut self, row: usize) -> Result<&Regex> {
        const MOST_KEPT: usize = 64;
        let Patterns { constant, options, syntax } = self.patterns;
        if let Some(regex) = constant {
            return Ok(regex);
        }
        let pattern = self.texts.as_ref().map_or(&[][..], |texts| texts.get(row));
        if !self.seen.contains_key(pattern) {
            if self.seen.len() == MOST_KEPT {
                self.seen.clear();
            }
            self.seen.insert(pattern.to_vec(), compile(as_text(pattern), options, *syntax)?);
        }
        Ok(&self.seen[pattern])
    }
}

fn compile(pattern: &str, options: &str, syntax: Syntax) -> Result<Regex> {
    if let Some(unknown) = options.chars().find(|&option| !"cilmnpsg ".contains(option)) {
        bail!(InvalidInput, "'{unknown}' is not an option of a regular expression");
    }
    let last_of = |these: &str| options.chars().rfind(|&option| these.contains(option));
    let body = if options.contains('l') { regex::escape(pattern) } else { from_re2(pattern) };
    let source = match syntax {
        Syntax::Anywhere => body,
        Syntax::Whole => format!(r"\A(?:{body})\z"),
        Syntax::Glob => from_glob(pattern),
    };
    let built = RegexBuilder::new(&source)
        .case_insensitive(last_of("ci") == Some('i'))
        .dot_matches_new_line(last_of("mnps") == Some('s'))
        .build();
    built.map_err(|cause| {
        let cause = cause.to_string();
        let reason = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
        error!(InvalidInput, "'{pattern}' is not a regular expression: {reason}")
    })
}

/// Respells what the `regex` crate reads otherwise: above all, RE2's shorthands know only ASCII.
fn from_re2(pattern: &str) -> String {
    let (mut out, mut rest, mut class_start) = (String::new(), pattern, None);
    while let Some(next) = rest.chars().next() {
        let escaped = rest.strip_prefix('\\').and_then(|rest| rest.chars().next());
        let mut used = next.len_utf8() + escaped.map_or(0, char::len_utf8);
        let up_to = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
        let spelling: Cow<str> = match (next, escaped, class_start) {
            (_, Some('d'), _) => "[0-9]".into(),
            (_, Some('D'), _) => "[^0-9]".into(),
            (_, Some('w'), _) => "[0-9A-Za-z_]".into(),
            (_, Some('W'), _) => "[^0-9A-Za-z_]".into(),
            (_, Some('s'), _) => r"[\t\n\f\r ]".into(),
            (_, Some('S'), _) => r"[^\t\n\f\r ]".into(),
            (_, Some(boundary @ ('b' | 'B')), _) => format!(r"(?-u:\{boundary})").into(),
            (_, Some(bracket @ ('<' | '>')), _) => bracket.to_string().into(),
            (_, Some('Q'), _) => {
                used = up_to(r"\E");
                regex::escape(rest[2..used].trim_end_matches(r"\E")).into()
            }
            (_, Some('p' | 'P' | 'x'), _) if rest[2..].starts_with('{') => {
                used = up_to("}");
                rest[..used].into()
            }
            ('[', _, Some(_)) if rest.starts_with("[:") && rest.contains(":]") => {
                used = up_to(":]");
                rest[..used].into()
            }
            ('[' | '&' | '~', _, Some(_)) => format!(r"\{next}").into(),
            ('[', _, None) => {
                class_start = Some(out.len() + 1 + usize::from(rest.starts_with("[^")));
                "[".into()
            }
            (']', _, Some(start)) => {
                class_start = class_start.filter(|_| out.len() == start);
                "]".into()
            }
            ('{', _, None) if !rest[1..].starts_with(|it: char| it.is_ascii_digit()) => {
                r"\{".into()
            }
            _ => rest[..used].into(),
        };
        out.push_str(&spelling);
        rest = &rest[used..];
    }
    out
}

fn from_glob(pattern: &str) -> String {
    const NOTHING: &str = r"[^\s\S]";
    let (mut out, mut rest) = (String::from(r"(?s)\A"), pattern.chars());
    let literal = |letter: char| format!(r"\x{{{:X}}}", u32::from(letter));
    while let Some(next) = rest.next() {
        out.push_str(&match next {
            '*' => ".*".to_owned(),
            '?' => ".".to_owned(),
            '\\' => rest.next().map_or(NOTHING.to_owned(), literal),
            '[' => {
                let is_negated = rest.as_str().starts_with('!');
                let set = &rest.as_str()[usize::from(is_negated)..];
                let Some((end, _)) = set.char_indices().skip(1).find(|it| it.1 == ']') else {
                    return NOTHING.to_owned();
                };
                let (members, mut class): (Vec<char>, _) =
                    (set[..end].chars().collect(), String::new());
                let mut members = &members[..];
                while let [low, '-', high, others @ ..] | [low @ high, others @ ..] = members {
                    if low <= high {
                        class += &format!("{}-{}", literal(*low), literal(*high));
                    }
                    members = others;
                }
                rest = set[end + 1..].chars();
                format!("[{}{NOTHING}{class}]", if is_negated { "^" } else { "" })
            }
            _ => literal(next),
        });
    }
    out + r"\z"
}

fn escape(text: &str) -> String {
    let is_plain =
        |letter: char| !letter.is_ascii() || letter.is_ascii_alphanumeric() || letter == '_';
    text.chars().flat_map(|it| (!is_plain(it)).then_some('\\').into_iter().chain([it])).collect()
}

fn check_pattern(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    let text = |at: usize| arguments.get(at)?.constant.as_ref()?.as_str();
    let options = text(arguments.len().max(3) - 1).unwrap_or_default();
    compile(text(1).unwrap_or_default(), options, Syntax::Anywhere)?;
    typed.can_fail = text(1).is_none();
    Ok(())
}

fn groups_type(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    let names = match &arguments[2].constant {
        Some(Value::List(names)) if !names.is_empty() => names.iter().map(Value::as_str).collect(),
        _ => None::<Vec<_>>,
    };
    let names =
        names.ok_or_else(|| error!(Binder, "regexp_extract needs a name for each group"))?;
    typed.result =
        DataType::Struct(names.into_iter().map(|it| Field::new(it, DataType::Varchar)).collect());
    check_pattern(arguments, typed)
}

fn matches(call: &Call, syntax: Syntax) -> Result<Kernel> {
    let patterns = Patterns::new(call, syntax, 2)?;
    kernel(move |batch| {
        let (texts, mut regexes) = (batch.columns[0].strings(), patterns.of(batch));
        each_row(batch, |row| Ok(regexes.at(row)?.is_match(as_text(texts.get(row)))))
    })
}

fn extract(call: &Call) -> Result<Kernel> {
    let patterns = Patterns::new(call, Syntax::Anywhere, 2)?;
    let group = match call.constant(2).and_then(Value::as_int) {
        Some(group @ (..0 | 10..)) => {
            bail!(InvalidInput, "the group must be from 0 to 9, not {group}")
        }
        group => group.unwrap_or(0) as usize,
    };
    let fields = if let DataType::Struct(fields) = call.result { Some(fields.len()) } else { None };
    let groups = fields.map_or(group..group + 1, |count| 1..count + 1);
    kernel(move |batch| {
        let (texts, mut regexes) = (batch.columns[0].strings(), patterns.of(batch));
        let mut columns = vec![vec![0; batch.rows]; groups.len()];
        let mut spans = patterns.constant.as_ref().map(Regex::capture_locations);
        for row in complete_rows(batch).rows().into_iter().map(|row| row as usize) {
            let (regex, text) = (regexes.at(row)?, texts.get(row));
            let view = |part: Range<usize>| part_view(text, texts.views()[row], part);
            if groups.start == 0 {
                columns[0][row] = regex.find(as_text(text)).map_or(0, |found| view(found.range()));
                continue;
            }
            let mut own_spans = spans.is_none().then(|| regex.capture_locations());
            let Some(spans) = spans.as_mut().or(own_spans.as_mut()) else { continue };
            if regex.captures_read(spans, as_text(text)).is_some() {
                for (column, group) in columns.iter_mut().zip(groups.clone()) {
                    column[row] = spans.get(group).map_or(0, |(start, end)| view(start..end));
                }
            }
        }
        let mut columns: Vec<Vector> =
            columns.into_iter().map(|it| texts.with_views(it).into()).collect();
        Ok(strictly(
            if fields.is_some() { struct_of(columns, batch.rows) } else { columns.remove(0) },
            batch,
        ))
    })
}

fn extract_all(call: &Call) -> Result<Kernel> {
    let patterns = Patterns::new(call, Syntax::Anywhere, 3)?;
    kernel(move |batch| {
        let (texts, mut regexes) = (batch.columns[0].strings(), patterns.of(batch));
        let groups = Option::<i64>::open(batch.columns.get(2));
        let fill = |row: usize, views: &mut Vec<Option<u128>>| {
            let (regex, text) = (regexes.at(row)?, as_text(texts.get(row)));
            let view =
                |it: regex::Match| part_view(text.as_bytes(), texts.views()[row], it.range());
            match groups.as_ref().map_or(0, |groups| groups[row]) {
                ..0 => {}
                0 => views.extend(regex.find_iter(text).map(|found| Some(view(found)))),
                group if group as usize >= regex.captures_len() && regex.is_match(text) => {
                    bail!(InvalidInput, "the pattern has no group {group}")
                }
                group => views
                    .extend(regex.captures_iter(text).map(|it| it.get(group as usize).map(view))),
            }
            Ok(())
        };
        build_lists(&complete_rows(batch), fill, |views| {
            let found = views.iter().map(Option::is_some).collect();
            let views: Vec<u128> = views.into_iter().map(Option::unwrap_or_default).collect();
            Vector::from(texts.with_views(views)).with_validity(Some(&found))
        })
    })
}

fn replace(call: &Call) -> Result<Kernel> {
    let patterns = Patterns::new(call, Syntax::Anywhere, 3)?;
    let limit = if patterns.options.contains('g') { usize::MAX } else { 1 };
    kernel(move |batch| {
        let [texts, replacements] = [0, 2].map(|at| batch.columns[at].strings());
        let (mut regexes, mut template) = (patterns.of(batch), (None, Vec::new()));
        let mut shared_spans = patterns.constant.as_ref().map(Regex::capture_locations);
        write_each(&complete_rows(batch), |row, out| {
            let (regex, text, mut copied) = (regexes.at(row)?, as_text(texts.get(row)), 0);
            let key = Some((replacements.views()[row], regex.captures_len()));
            if template.0 != key {
                template = (key, pieces(as_text(replacements.get(row)), regex.captures_len())?);
            }
            let mut own_spans = None;
            let spans = shared_spans
                .as_mut()
                .unwrap_or_else(|| own_spans.insert(regex.capture_locations()));
            let has_groups = template.1.len() > 1;
            let first = (has_groups && limit == 1).then(|| regex.captures_read(spans, text));
            let others = first.is_none().then(|| regex.find_iter(text).take(limit));
            for found in first.flatten().into_iter().chain(others.into_iter().flatten()) {
                if has_groups && first.is_none() {
                    regex.captures_read_at(spans, text, found.start());
                }
                out.push_str(&text[copied..found.start()]);
                for (literal, group) in &template.1 {
                    let (start, end) = group.and_then(|group| spans.get(group)).unwrap_or_default();
                    out.extend([literal, &text[start..end]]);
                }
                check_length(out.len())?;
                copied = found.end();
            }
            out.push_str(&text[copied..]);
            Ok(())
        })
    })
}

/// A replacement as literal texts, each but the last followed by a group.
fn pieces(replacement: &str, groups: usize) -> Result<Vec<(String, Option<usize>)>> {
    let (mut pieces, mut literal, mut chars) = (Vec::new(), String::new(), replacement.chars());
    while let Some(next) = chars.next() {
        let escaped = (next == '\\').then(|| chars.next()).flatten();
        match escaped.and_then(|digit| digit.to_digit(10)).map(|group| group as usize) {
            Some(group) if group < groups => {
                pieces.push((std::mem::take(&mut literal), Some(group)))
            }
            None if next != '\\' || escaped == Some('\\') => literal.push(next),
            _ => bail!(
                InvalidInput,
                "a \\ in '{replacement}' needs a \\ or a group's number after it"
            ),
        }
    }
    pieces.push((literal, None));
    Ok(pieces)
}

fn split(call: &Call) -> Result<Kernel> {
    let patterns = Patterns::new(call, Syntax::Anywhere, 2)?;
    kernel(move |batch| {
        let (texts, mut regexes) = (batch.columns[0].strings(), patterns.of(batch));
        let fill = |row: usize, views: &mut Vec<u128>| {
            let (text, mut start) = (texts.get(row), 0);
            let mut push = |part| views.push(part_view(text, texts.views()[row], part));
            let regex = batch.columns[1].is_valid(row).then(|| regexes.at(row)).transpose()?;
            if text.is_empty() && regex.is_some_and(|regex| regex.as_str().is_empty()) {
                return Ok(());
            }
            for found in regex.iter().flat_map(|regex| regex.find_iter(as_text(text))) {
                if !found.is_empty() || (start < found.start() && found.start() < text.len()) {
                    push(start..found.start());
                    start = found.end();
                }
            }
            push(start..text.len());
            Ok(())
        };
        build_lists(&batch.columns[0].valid_rows(), fill, |views| texts.with_views(views).into())
    })
}
