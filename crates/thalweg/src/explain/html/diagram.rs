//! The operators as boxes, over edges that are as thick as their rows are many.

use std::fmt::{self, Write};

use super::Text;
use crate::explain::figures::{count, counted, milliseconds};
use crate::explain::tree::{Item, Tree};

/// In pixels.
const BOX: Size = Size { width: 248.0, height: 78.0 };
const GAP: Size = Size { width: 20.0, height: 38.0 };
const WIDEST_EDGE: f64 = 30.0;

#[derive(Clone, Copy)]
struct Size {
    width: f64,
    height: f64,
}

pub fn write(page: &mut String, tree: &Tree) -> fmt::Result {
    let corners = place(tree);
    let width = largest(corners.iter().map(|(x, _)| x + BOX.width));
    let height = largest(corners.iter().map(|(_, y)| y + BOX.height));
    let size = format!("style=\"width:{width}px;height:{height}px\"");
    writeln!(page, "<div class=\"scroll\"><div class=\"plan\" {size}><svg {size}>")?;

    let most_rows = largest(tree.items.iter().map(Item::rows)).clamp(1.0, f64::MAX);
    for (item, &(x, y)) in tree.items.iter().zip(&corners) {
        let Some((parent_x, parent_y)) = item.parent.map(|parent| corners[parent]) else {
            continue;
        };
        let (from, to, top) =
            (x + BOX.width / 2.0, parent_x + BOX.width / 2.0, parent_y + BOX.height);
        let to = to + ((from - to) / 3.0).clamp(-BOX.width / 4.0, BOX.width / 4.0);
        // By the root, so that a thousandth of the most rows still differs from none.
        let thickness = 1.0 + WIDEST_EDGE * (item.rows() / most_rows).min(1.0).sqrt();
        let middle = (y + top) / 2.0;
        let path = format!("M{from} {y}C{from} {middle} {to:.0} {middle} {to:.0} {top}");
        writeln!(page, "<path d=\"{path}\" stroke-width=\"{thickness:.1}\"/>")?;
    }
    writeln!(page, "</svg>")?;

    let time = |item: &Item| item.profile.map_or(0.0, |profile| milliseconds(profile.time));
    let longest = largest(tree.items.iter().map(time)).max(f64::MIN_POSITIVE);
    for ((item, (x, y)), number) in tree.items.iter().zip(corners).zip(1..) {
        let (Size { width, height }, heat) = (BOX, time(item) / longest);
        let style =
            format!("left:{x}px;top:{y}px;width:{width}px;height:{height}px;--heat:{heat:.3}");
        write_box(page, item, number, &style)?;
    }
    writeln!(page, "</div></div>")
}

fn write_box(page: &mut String, item: &Item, number: usize, style: &str) -> fmt::Result {
    let subject = &item.description.subject;
    let notes = [subject.clone()].into_iter().chain(item.plan_notes()).chain(item.run_notes());
    let notes: Vec<_> = notes.filter(|note| !note.is_empty()).collect();
    write!(page, "<div class=\"op\" style=\"{style}\" title=\"{}\">", Text(&notes.join("\n")))?;

    let time = item.profile.map(|profile| format!("{:.1} ms", milliseconds(profile.time)));
    write!(
        page,
        "<div><span>{}</span><b>#{number} {}</b></div>",
        time.unwrap_or_default(),
        item.op()
    )?;
    for at in 0..2 {
        write!(
            page,
            "<div class=\"note\">{}</div>",
            Text(notes.get(at).map_or("", String::as_str))
        )?;
    }
    let rows = counted(item.rows(), "row");
    match (item.profile, item.warning()) {
        (None, _) => write!(page, "<div>about {rows}</div>"),
        (_, Some(warning)) => {
            write!(page, "<div>{rows} <mark>{}</mark></div>", warning.replace("estimate", "est."))
        }
        (_, None) => write!(page, "<div>{rows} <i>est. {}</i></div>", count(item.estimate)),
    }?;
    writeln!(page, "</div>")
}

/// The top left corner of each box. Each leaf has a column, and the others stand over their inputs.
fn place(tree: &Tree) -> Vec<(f64, f64)> {
    let mut columns = vec![0.0; tree.items.len()];
    let leaves = tree.items.iter().enumerate().filter(|(_, item)| item.inputs.is_empty());
    leaves.zip(0..).for_each(|((at, _), column)| columns[at] = f64::from(column));
    for (at, item) in tree.items.iter().enumerate().rev() {
        if let (Some(&first), Some(&last)) = (item.inputs.first(), item.inputs.last()) {
            columns[at] = (columns[first] + columns[last]) / 2.0;
        }
    }
    let corner = |(item, column): (&Item, f64)| {
        ((column * (BOX.width + GAP.width)).round(), item.depth as f64 * (BOX.height + GAP.height))
    };
    tree.items.iter().zip(columns).map(corner).collect()
}

fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, f64::max)
}
