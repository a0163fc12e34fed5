//! Breaks a document into lines, after Wadler's "A prettier printer".

use thalweg_plan::with_stack;

use super::Style;

pub enum Doc<'a> {
    Text(&'a str),
    /// This text if the group around it fits on a line, and else a line break.
    Line(&'static str),
    /// Starts a line, unless one has just been started.
    Break,
    /// Starts a line, with an empty one before it.
    Blank,
    /// Text that appears only if the group around it does not fit.
    IfBroken(&'static str),
    /// It takes no room, since no break would make it fit. A break must follow.
    Comment(&'a str),
    List(Vec<Doc<'a>>),
    Indent(Vec<Doc<'a>>),
    /// With its width on one line.
    Group(Vec<Doc<'a>>, usize),
}

/// The width of what cannot be on one line.
const ENDLESS: usize = usize::MAX;

pub fn group(parts: Vec<Doc>) -> Doc {
    let width = width(&parts);
    Doc::Group(parts, width)
}

fn width(parts: &[Doc]) -> usize {
    let widths = parts.iter().map(|part| match part {
        Doc::Text(text) | Doc::Line(text) => first_line_width(text),
        Doc::Break | Doc::Blank => ENDLESS,
        Doc::IfBroken(_) | Doc::Comment(_) => 0,
        Doc::List(parts) | Doc::Indent(parts) => with_stack(|| width(parts)),
        Doc::Group(_, width) => *width,
    });
    widths.fold(0, usize::saturating_add)
}

fn first_line_width(text: &str) -> usize {
    text.chars().take_while(|&c| c != '\n').count()
}

/// A document that is still to be written, with its depth, and whether it is on one line.
type Pending<'a> = (&'a Doc<'a>, usize, bool);

pub fn render(doc: &Doc, style: &Style) -> String {
    let mut page = Page { text: String::new(), column: 0, is_fresh: true, style };
    let mut pending: Vec<Pending> = vec![(doc, 0, false)];
    while let Some((doc, depth, is_flat)) = pending.pop() {
        let (parts, depth, is_flat) = match doc {
            Doc::List(parts) => (parts, depth, is_flat),
            Doc::Indent(parts) => (parts, depth + 1, is_flat),
            Doc::Group(parts, width) => {
                let column = if page.is_fresh { depth * style.indent } else { page.column };
                let room = style.width.checked_sub(column.saturating_add(*width));
                (parts, depth, is_flat || room.is_some_and(|room| rest_fits(&pending, room)))
            }
            leaf => {
                page.write(leaf, depth, is_flat);
                continue;
            }
        };
        pending.extend(parts.iter().rev().map(|part| (part, depth, is_flat)));
    }
    page.end_line();
    page.text
}

/// Whether what follows, up to where a line can next end, takes at most `room`.
fn rest_fits(pending: &[Pending], mut room: usize) -> bool {
    let (mut outer, mut inner) =
        (pending.iter().rev().map(|it| it.0), Vec::<std::slice::Iter<Doc>>::new());
    loop {
        let next = match inner.last_mut().map(Iterator::next) {
            Some(None) => {
                inner.pop();
                continue;
            }
            Some(next) => next,
            None => outer.next(),
        };
        let taken = match next {
            None | Some(Doc::Line(_) | Doc::Break | Doc::Blank) => return true,
            Some(Doc::Text(text) | Doc::IfBroken(text)) => first_line_width(text),
            Some(Doc::Comment(_)) => 0,
            Some(Doc::List(parts) | Doc::Indent(parts) | Doc::Group(parts, _)) => {
                inner.push(parts.iter());
                0
            }
        };
        let Some(left) = room.checked_sub(taken) else { return false };
        room = left;
    }
}

struct Page<'a> {
    text: String,
    column: usize,
    /// Whether the line has nothing on it yet, not even its indentation.
    is_fresh: bool,
    style: &'a Style,
}

impl Page<'_> {
    fn write(&mut self, leaf: &Doc, depth: usize, is_flat: bool) {
        match (leaf, is_flat) {
            (Doc::Text(text), _) | (Doc::Line(text), true) | (Doc::IfBroken(text), false) => {
                self.push(text, depth);
            }
            (Doc::Line(_) | Doc::Break, _) => self.end_line(),
            (Doc::Blank, _) => {
                self.end_line();
                if !self.text.is_empty() && !self.text.ends_with("\n\n") {
                    self.text.push('\n');
                }
            }
            (Doc::Comment(comment), _) => {
                if !self.text.ends_with(' ') {
                    self.push(" ", depth);
                }
                self.push(comment, depth);
            }
            _ => {}
        }
    }

    fn push(&mut self, mut text: &str, depth: usize) {
        if self.is_fresh {
            text = text.trim_start_matches(' ');
            if text.is_empty() {
                return;
            }
            (self.is_fresh, self.column) = (false, depth * self.style.indent);
            let (filler, count) =
                if self.style.uses_tabs { ('\t', depth) } else { (' ', self.column) };
            self.text.extend(std::iter::repeat_n(filler, count));
        }
        self.text.push_str(text);
        self.column = match text.rsplit_once('\n') {
            Some((_, last)) => last.chars().count(),
            None => self.column + text.chars().count(),
        };
    }

    fn end_line(&mut self) {
        if !self.is_fresh {
            self.text.truncate(self.text.trim_end_matches(' ').len());
            self.text.push('\n');
            self.is_fresh = true;
        }
    }
}
