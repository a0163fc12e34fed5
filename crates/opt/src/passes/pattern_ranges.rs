//! Adds the range of texts that a pattern's literal start implies, so that a scan can skip files by
//! their bounds, read an index, and run the pattern on few rows.
//!
//! The pattern stays, so a rule could not tell that it had fired already.

use crate::prelude::*;

pub fn run(memo: &mut Memo, root: RelId) -> RelId {
    memo.transform(root, Contains::ANYTHING, &mut |memo, rel| {
        let (Rel::Filter { predicates, .. }
        | Rel::Join { kind: JoinKind::Inner, on: predicates, .. }) = &memo[rel]
        else {
            return rel;
        };
        let range = |&predicate: &ScalarId| {
            let Scalar::Call(function, operands) = &memo[predicate] else { return None };
            let [text, pattern] = operands[..] else { return None };
            let prefix =
                literal_start(&function.name, memo.scalars.as_literal(pattern)?.as_str()?)?;
            memo.scalars.as_column(text).and(Some((text, memo.texts_starting_with(prefix)?)))
        };
        let ranges = predicates.iter().filter_map(range).collect_vec();
        let bounds = ranges.iter().flat_map(|(text, range)| memo.within(*text, range)).collect();
        memo.filter(rel, bounds)
    })
}

/// What every text that matches `pattern` starts with.
fn literal_start<'a>(function: &str, pattern: &'a str) -> Option<&'a str> {
    match function {
        "~~" => pattern.split(['%', '_']).next(),
        "~~~" => pattern.split(['*', '?', '[', '\\']).next(),
        "regexp_matches" => regex_start(pattern.strip_prefix('^')?),
        "regexp_full_match" => regex_start(pattern.strip_prefix('^').unwrap_or(pattern)),
        _ => None,
    }
}

fn regex_start(regex: &str) -> Option<&str> {
    if regex.contains('|') {
        return None;
    }
    let (start, rest) =
        regex.split_at(regex.find(|it| r"\.+*?()[]{}^$".contains(it)).unwrap_or(regex.len()));
    // What follows may make the last character optional: `ab?`, but also `ab+*` and `ab(?i)*`.
    let is_certain = rest.is_empty() || rest.starts_with(['.', '[', '$']);
    if is_certain { Some(start) } else { start.strip_suffix(|_| true) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_regex_promises_only_what_no_match_can_lack() {
        let start = |regex| literal_start("regexp_matches", regex);
        assert_eq!(start("^oak.*"), Some("oak"));
        assert_eq!(start("^oaks?"), Some("oak"));
        assert_eq!(start("^oaké{0,2}"), Some("oak"));
        assert_eq!(start("^oak|pine"), None);
        assert_eq!(start("^(?i)oak"), None);
        assert_eq!(start("oak"), None);
    }
}
