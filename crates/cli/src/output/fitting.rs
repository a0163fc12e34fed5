//! Making a table no wider than the terminal.

use unicode_width::UnicodeWidthChar;

/// A border, and a space on each side of the text.
const PADDING: usize = 3;
/// Columns are hidden rather than cut below this width.
const LEAST_WIDTH: usize = 12;

/// The width of each column in a table of `room` cells, or `None` if it is hidden. Text is cut
/// first, from the widest column on. Then the middle columns give way to one that marks the gap.
///
/// Each column comes with whether it holds numbers, which are never cut.
pub fn fitted(columns: &[(usize, bool)], room: usize) -> Vec<Option<usize>> {
    let within = |&(width, is_whole): &(usize, bool), most: usize| {
        if is_whole { width } else { width.min(most) }
    };
    let least = |at: usize| within(&columns[at], LEAST_WIDTH) + PADDING;
    let mut spare = room.saturating_sub(1);
    let mut is_shown = vec![true; columns.len()];
    if (0..columns.len()).map(least).sum::<usize>() > spare && columns.len() > 1 {
        spare = spare.saturating_sub(1 + PADDING);
        is_shown.fill(false);
        let mut used = 0;
        for turn in 0..columns.len() {
            let at = if turn % 2 == 0 { turn / 2 } else { columns.len() - 1 - turn / 2 };
            used += least(at);
            if used > spare && turn > 0 {
                break;
            }
            is_shown[at] = true;
        }
    }
    let shown = || columns.iter().zip(&is_shown).filter(|(_, is_shown)| **is_shown).map(|it| it.0);
    let fits = |most: &usize| {
        shown().map(|column| within(column, *most) + PADDING).sum::<usize>() <= spare
    };
    let most = (1..=room).rev().find(fits).unwrap_or(1);
    columns
        .iter()
        .zip(&is_shown)
        .map(|(column, is_shown)| is_shown.then(|| within(column, most)))
        .collect()
}

/// The start of a text that is wider than `width`, with an ellipsis, and the width of that.
pub fn shortened(text: &str, width: usize) -> (String, usize) {
    let mut taken = 1;
    let fits = |letter: &char| {
        let wider = taken + letter.width().unwrap_or(0);
        taken = if wider <= width { wider } else { taken };
        wider <= width
    };
    let text = text.chars().take_while(fits).chain(['…']).collect();
    (text, taken)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_before_columns_are_hidden() {
        assert_eq!(fitted(&[(5, false), (100, false)], 40), [Some(5), Some(28)]);
        assert_eq!(fitted(&[(20, true), (100, false)], 40), [Some(20), Some(13)]);
        assert_eq!(fitted(&[(10, true); 5], 45), [Some(10), Some(10), None, None, Some(10)]);
        assert_eq!(shortened("日本語", 4), ("日…".into(), 3));
    }
}
