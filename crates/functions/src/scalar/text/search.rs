//! Looks for one constant string in many.

use memchr::memmem::Finder;
use thalweg_vector::{INLINE_LEN, Mask, Strings, make_view, simd, view_len};

pub fn equal_rows(strings: &Strings, text: &[u8]) -> Mask {
    let mut rows = rows_starting_with(strings, text);
    rows.retain(|row| view_len(strings.views()[row]) == text.len());
    rows
}

/// A view holds the first four bytes of its string, which rule out most rows.
pub fn rows_starting_with(strings: &Strings, prefix: &[u8]) -> Mask {
    let head = &prefix[..prefix.len().min(4)];
    let wanted = (make_view(head, 0, 0) >> 32) as u32;
    let (compared, least) = (((1_u64 << (8 * head.len())) - 1) as u32, prefix.len() as u32);
    let mut rows = simd::test(strings.views(), move |view| {
        ((view >> 32) as u32 & compared == wanted) & (view as u32 >= least)
    });
    if prefix.len() > head.len() {
        rows.retain(|row| strings.get(row).starts_with(prefix));
    }
    rows
}

pub fn rows_ending_with(strings: &Strings, suffix: &[u8]) -> Mask {
    Mask::from_fn(strings.len(), |row| {
        let text = strings.get(row);
        (suffix.is_empty() || text.last() == suffix.last()) && text.ends_with(suffix)
    })
}

pub fn rows_containing(strings: &Strings, finder: &Finder) -> Mask {
    let contains = |row| finder.find(strings.get(row)).is_some();
    let Some((buffer, end)) = dense_stretch(strings).filter(|_| !finder.needle().is_empty()) else {
        return Mask::from_fn(strings.len(), contains);
    };
    // One search runs on across rows until its next hit, so it starts up once for each hit rather
    // than once for each row.
    let (haystack, needle_len) = (&strings.buffers()[buffer][..end], finder.needle().len());
    let hit_from = |at: usize| finder.find(&haystack[at..]).map_or(end, |hit| at + hit);
    let mut hit = None;
    Mask::from_fn(strings.len(), |row| {
        let view = strings.views()[row];
        let (start, len) = (offset(view), view_len(view));
        if len <= INLINE_LEN {
            return len >= needle_len && contains(row);
        }
        let next = hit.filter(|&hit| hit >= start).unwrap_or_else(|| hit_from(start));
        hit = Some(next);
        next + needle_len <= start + len
    })
}

/// If the long strings lie in order and close together in one buffer: its number, and their end.
fn dense_stretch(strings: &Strings) -> Option<(usize, usize)> {
    // TUNING: starting a search costs about as much as passing this many bytes.
    const BYTES_PER_START: usize = 128;
    let mut long = strings.views().iter().copied().filter(|&view| view_len(view) > INLINE_LEN);
    let first = long.next()?;
    let (mut end, mut used) = (offset(first) + view_len(first), view_len(first));
    for view in long {
        if buffer_number(view) != buffer_number(first) || offset(view) < end {
            return None;
        }
        (end, used) = (offset(view) + view_len(view), used + view_len(view));
    }
    let is_dense = end - offset(first) <= used + BYTES_PER_START * strings.len();
    is_dense.then_some((buffer_number(first), end))
}

#[inline(always)]
pub fn buffer_number(view: u128) -> usize {
    (view >> 64) as u32 as usize
}

#[inline(always)]
pub fn offset(view: u128) -> usize {
    (view >> 96) as usize
}
