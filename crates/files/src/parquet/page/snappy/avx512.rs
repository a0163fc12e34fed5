//! Decodes about a kilobyte of the stream at a time, in three steps that hardly branch:
//!
//! 1. [`Elements::find`] finds where the elements start.
//! 2. [`Moves::plan`] works out, and checks, where each one's bytes come from and go to.
//! 3. [`Moves::run`] moves a fixed number of bytes for each. The next move overwrites the excess.
//!
//! Literals are first copied to the unused end of the output, so that they move as copies do. Rare
//! elements, and the end of the stream, go one by one through [`step`].
//!
//! `unsafe` here loads and stores registers, and makes the moves that the second step has checked.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::array::from_fn;

/// The bytes of the stream that are searched at once.
const WINDOW: usize = 64;
const BATCH: usize = 16 * WINDOW;
/// An element has two bytes at least. A register's worth is spare.
const MOST_ELEMENTS: usize = BATCH / 2 + 64;
/// The elements that are planned at once.
const LANES: usize = 16;
/// The bytes of a move.
const MOVE: usize = 32;
/// TUNING: enough for integers, and less often across two cache lines.
const SHORT_MOVE: usize = 8;
/// A batch's last literal may reach a window further, and its move further yet.
const LITERAL_ROOM: usize = BATCH + WINDOW + MOVE;

/// The kinds of element, in the low two bits of its first byte. The rest mostly hold its length.
const LITERAL: u8 = 0;
const NEAR_COPY: u8 = 1;
const COPY: u8 = 2;
const FAR_COPY: u8 = 3;
/// From here on, a literal's length is in the bytes that follow.
const LONG_LITERAL: u8 = 60;

pub fn is_detected() -> bool {
    is_x86_feature_detected!("avx512vbmi")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("popcnt")
}

/// Fills `out`. `None` if the stream is damaged or has another length, or the processor is unfit.
pub fn decompress(stored: &[u8], out: &mut [u8]) -> Option<()> {
    let stream = &stored[stored.iter().position(|&byte| byte < 0x80)? + 1..];
    if !is_detected() || out.len() > i32::MAX as usize / 2 {
        return None;
    }
    // SAFETY: the processor has the features.
    unsafe { decode(stream, out) }
}

#[target_feature(enable = "avx512f,avx512bw,avx512vbmi,popcnt")]
fn decode(mut stream: &[u8], out: &mut [u8]) -> Option<()> {
    let mut elements = Elements::EMPTY;
    let literals = out.len().saturating_sub(LITERAL_ROOM);
    let mut written = 0;
    'batches: while stream.len() >= 2 * WINDOW {
        if is_rare(stream[0]) {
            written = step(&mut stream, out, written)?;
            continue;
        }
        let (batch, rest) = stream.split_at(elements.find(stream));
        if written + MOVE > literals {
            break;
        }
        out[literals..][..batch.len()].copy_from_slice(batch);
        let mut next = Moves::plan(&elements, 0, written, literals)?;
        for first in (0..elements.count).step_by(LANES) {
            // Planning ahead lets the vector units work while these moves are made.
            let moves = next;
            next = Moves::plan(&elements, first + LANES, moves.end, literals)?;
            if moves.end + MOVE > literals {
                stream = &stream[elements.starts[first].into()..];
                break 'batches;
            }
            // SAFETY: no move starts before the output, writes past `end`, or reads from past the
            // batch's literals, and there is room for a move after both.
            unsafe { moves.run(&elements.starts[first..], batch, out) }?;
            written = moves.end;
        }
        stream = rest;
    }
    while !stream.is_empty() {
        written = step(&mut stream, out, written)?;
    }
    (written == out.len()).then_some(())
}

/// Whether an element's size cannot be told from its first byte, or its offset exceeds 16 bits.
fn is_rare(tag: u8) -> bool {
    tag & 3 == FAR_COPY || (tag & 3 == LITERAL && tag >> 2 >= LONG_LITERAL)
}

/// Decodes one element to `out[at..]`, and returns where it ends there.
#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512vbmi,popcnt")]
fn step(stream: &mut &[u8], out: &mut [u8], at: usize) -> Option<usize> {
    let tag = *stream.split_off_first()?;
    let upper = usize::from(tag >> 2);
    let mut number = |bytes: usize| {
        Some(
            stream
                .split_off(..bytes)?
                .iter()
                .rfold(0, |number, &byte| number << 8 | usize::from(byte)),
        )
    };
    let (len, offset) = match tag & 3 {
        LITERAL => {
            let len = 1 + upper
                .checked_sub(LONG_LITERAL.into())
                .map_or(Some(upper), |more| number(more + 1))?;
            match (out.get_mut(at..at + len)?, stream.split_off(..len)?) {
                (out, literal) if len <= WINDOW => store_some(out, load_some(literal)),
                (out, literal) => out.copy_from_slice(literal),
            }
            return Some(at + len);
        }
        NEAR_COPY => (4 + (upper & 7), upper >> 3 << 8 | number(1)?),
        COPY => (1 + upper, number(2)?),
        _ => (1 + upper, number(4)?),
    };
    let pattern = out.get(at.checked_sub(offset)?..at)?;
    // A copy that overlaps itself repeats what lies between it and its source.
    let sources = &CYCLES[offset.checked_sub(1)?.min(WINDOW - 1)];
    let bytes = _mm512_permutexvar_epi8(load(sources), load_some(&pattern[..offset.min(len)]));
    store_some(out.get_mut(at..at + len)?, bytes);
    Some(at + len)
}

/// Row `n` counts from 0 to `n`, again and again.
static CYCLES: [[u8; WINDOW]; WINDOW] = {
    let (mut cycles, mut at) = ([[0; WINDOW]; WINDOW], 0);
    while at < WINDOW * WINDOW {
        cycles[at / WINDOW][at % WINDOW] = (at % WINDOW % (at / WINDOW + 1)) as u8;
        at += 1;
    }
    cycles
};

/// The elements of a batch.
struct Elements {
    count: usize,
    /// The first three bytes of each.
    bytes: [[u8; MOST_ELEMENTS]; 3],
    /// Within the batch.
    starts: [u16; MOST_ELEMENTS],
}

impl Elements {
    const EMPTY: Elements =
        Elements { count: 0, bytes: [[0; MOST_ELEMENTS]; 3], starts: [0; MOST_ELEMENTS] };

    /// Takes the elements at the start of `stream`, up to any rare one. Returns their size.
    #[inline]
    #[target_feature(enable = "avx512f,avx512bw,avx512vbmi,popcnt")]
    fn find(&mut self, stream: &[u8]) -> usize {
        let splat = |byte: u8| _mm512_set1_epi8(byte as i8);
        let lanes = load(&from_fn::<u8, WINDOW, _>(|lane| lane as u8));
        let beyond = _mm512_add_epi8(lanes, splat(WINDOW as u8));
        // Where in the window the first element starts, in every lane.
        let mut entry = splat(0);
        let (mut count, mut at) = (0, 0);
        while at < BATCH
            && let Some(window) = stream[at..].first_chunk::<{ 2 * WINDOW }>()
        {
            let bytes = [load(window), load(&window[1..]), load(&window[2..])];
            // Take every byte for the start of an element, and see where the next would start.
            let kind = _mm512_and_si512(bytes[0], splat(3));
            let upper = _mm512_and_si512(_mm512_srli_epi16::<2>(bytes[0]), splat(63));
            let is_literal = _mm512_cmpeq_epi8_mask(kind, splat(LITERAL));
            let size =
                _mm512_mask_add_epi8(_mm512_add_epi8(kind, splat(1)), is_literal, upper, splat(2));
            let mut jump = _mm512_add_epi8(lanes, size);
            // Lane `n` goes `n` elements on from the entry, by jumps of 1, 2, 4, 8 and 16 elements.
            // A position beyond the window stays as it is.
            let mut starts = entry;
            for lanes_with_bit in [0xaaaa_aaaa, 0xcccc_cccc, 0xf0f0_f0f0, 0xff00_ff00, 0xffff_0000]
            {
                starts = _mm512_mask2_permutex2var_epi8(jump, starts, lanes_with_bit, beyond);
                jump = _mm512_permutex2var_epi8(jump, jump, beyond);
            }
            entry =
                _mm512_sub_epi8(_mm512_permutex2var_epi8(jump, entry, beyond), splat(WINDOW as u8));

            let bytes = bytes.map(|bytes| _mm512_permutexvar_epi8(starts, bytes));
            for (all, &bytes) in self.bytes.iter_mut().zip(&bytes) {
                store(&mut all[count..], _mm512_castsi512_si256(bytes));
            }
            let in_window = _mm512_cvtepu8_epi16(_mm512_castsi512_si256(starts));
            store(
                &mut self.starts[count..],
                _mm512_add_epi16(in_window, _mm512_set1_epi16(at as i16)),
            );
            let found = _mm512_cmplt_epu8_mask(starts, splat(WINDOW as u8)) as u32;
            let has_bits = |mask, bits| {
                _mm512_cmpeq_epi8_mask(_mm512_and_si512(bytes[0], splat(mask)), splat(bits))
            };
            let rare = found & (has_bits(3, FAR_COPY) | has_bits(0xf3, LONG_LITERAL << 2)) as u32;
            if rare != 0 {
                self.count = count + rare.trailing_zeros() as usize;
                return self.starts[self.count].into();
            }
            (count, at) = (count + found.count_ones() as usize, at + WINDOW);
        }
        self.count = count;
        at + usize::from(_mm512_cvtsi512_si32(entry) as u8)
    }
}

/// The moves of sixteen elements, as positions in the output.
struct Moves {
    from: [u32; LANES],
    to: [u32; LANES],
    /// A bit for each element that one move will not do for.
    odd: u16,
    /// Whether short moves will do for all.
    are_short: bool,
    /// Where their output ends.
    end: usize,
}

impl Moves {
    /// For the elements from `first` on, whose output starts at `start`, with their batch at
    /// `literals`. `None` if a copy reaches back before the output. Spare lanes make idle moves.
    #[inline]
    #[target_feature(enable = "avx512f,avx512bw,avx512vbmi,popcnt")]
    fn plan(elements: &Elements, first: usize, start: usize, literals: usize) -> Option<Moves> {
        let splat = |value: usize| _mm512_set1_epi32(value as i32);
        let zero = splat(0);
        let used = ((1_u32 << elements.count.saturating_sub(first).min(LANES)) - 1) as u16;
        let byte = |at: usize| _mm512_cvtepu8_epi32(load(&elements.bytes[at][first..]));
        let tag = byte(0);
        let (kind, upper) = (_mm512_and_si512(tag, splat(3)), _mm512_srli_epi32::<2>(tag));
        let is_copy = _mm512_mask_cmpneq_epi32_mask(used, kind, splat(LITERAL.into()));
        let is_near = _mm512_mask_cmpeq_epi32_mask(used, kind, splat(NEAR_COPY.into()));
        let len = _mm512_maskz_add_epi32(used, upper, splat(1));
        let len = _mm512_mask_add_epi32(len, is_near, _mm512_and_si512(upper, splat(7)), splat(4));
        let high = _mm512_mask_srli_epi32::<5>(byte(2), is_near, tag);
        let offset = _mm512_or_si512(byte(1), _mm512_slli_epi32::<8>(high));
        let odd = _mm512_mask_cmplt_epi32_mask(is_copy, offset, len)
            | _mm512_cmpgt_epi32_mask(len, splat(MOVE));

        let mut ends = _mm512_add_epi32(len, _mm512_alignr_epi32::<15>(len, zero));
        ends = _mm512_add_epi32(ends, _mm512_alignr_epi32::<14>(ends, zero));
        ends = _mm512_add_epi32(ends, _mm512_alignr_epi32::<12>(ends, zero));
        ends = _mm512_add_epi32(ends, _mm512_alignr_epi32::<8>(ends, zero));
        let to = _mm512_add_epi32(ends, _mm512_sub_epi32(splat(start), len));
        let starts = _mm512_maskz_cvtepu16_epi32(used, load(&elements.starts[first..]));
        let mut from = _mm512_mask_sub_epi32(
            _mm512_add_epi32(starts, splat(literals + 1)),
            is_copy,
            to,
            offset,
        );
        if _mm512_cmplt_epi32_mask(from, zero) != 0 {
            return None;
        }

        // In ascending integers each copy repeats the copy before it, and would have to wait for
        // that to reach the cache. It can as well read what that one read.
        let mut linked = _mm512_cmpeq_epi32_mask(from, _mm512_alignr_epi32::<14>(to, zero)) & !3;
        if linked.count_ones() > 3 && odd == 0 {
            linked =
                _mm512_mask_cmple_epi32_mask(linked, len, _mm512_alignr_epi32::<14>(len, zero));
            from = _mm512_mask_alignr_epi32::<14>(from, linked, from, zero);
            linked &= linked << 2;
            from = _mm512_mask_alignr_epi32::<12>(from, linked, from, zero);
            linked &= linked << 4;
            from = _mm512_mask_alignr_epi32::<8>(from, linked, from, zero);
        }
        let are_short = _mm512_cmpgt_epi32_mask(len, splat(SHORT_MOVE)) == 0;
        let mut moves = Moves { from: [0; LANES], to: [0; LANES], odd, are_short, end: start };
        store(&mut moves.from, from);
        store(&mut moves.to, to);
        moves.end += _mm_extract_epi32::<3>(_mm512_extracti32x4_epi32::<3>(ends)) as usize;
        Some(moves)
    }

    /// `starts` are those of the elements in `batch`.
    ///
    /// # Safety
    ///
    /// `out` must have [`MOVE`] bytes at every position.
    #[inline]
    #[target_feature(enable = "avx512f,avx512bw,avx512vbmi,popcnt")]
    unsafe fn run(&self, starts: &[u16], batch: &[u8], out: &mut [u8]) -> Option<()> {
        // Left to itself, the compiler would pick each position out of a register, which is slower.
        let Moves { from, to, .. } = std::hint::black_box(self);
        let copy = |lane: usize, len: usize, out: &mut [u8]| {
            debug_assert!(from[lane].max(to[lane]) as usize + MOVE <= out.len());
            let out = out.as_mut_ptr();
            // SAFETY: the caller vouches for both positions.
            unsafe { out.add(from[lane] as usize).copy_to(out.add(to[lane] as usize), len) }
        };
        if self.odd == 0 {
            match self.are_short {
                true => (0..LANES).for_each(|lane| copy(lane, SHORT_MOVE, out)),
                false => (0..LANES).for_each(|lane| copy(lane, MOVE, out)),
            }
            return Some(());
        }
        for lane in 0..LANES {
            match self.odd >> lane & 1 {
                0 => copy(lane, MOVE, out),
                _ => _ = step(&mut &batch[starts[lane].into()..], out, to[lane] as usize)?,
            }
        }
        Some(())
    }
}

/// A register of any size, from the first of `values`.
#[inline(always)]
fn load<T: Copy, Register>(values: &[T]) -> Register {
    assert!(size_of::<Register>() <= size_of_val(values));
    // SAFETY: the bytes exist, and this module loads only registers, for which any are valid.
    unsafe { values.as_ptr().cast::<Register>().read_unaligned() }
}

#[inline(always)]
fn store<T: Copy, Register>(values: &mut [T], register: Register) {
    assert!(size_of::<Register>() <= size_of_val(values));
    // SAFETY: the bytes exist, and this module stores only to integers, for which any are valid.
    unsafe { values.as_mut_ptr().cast::<Register>().write_unaligned(register) }
}

/// The lanes that a slice of `len` bytes has.
fn first_lanes(len: usize) -> u64 {
    ((1_u128 << len.min(WINDOW)) - 1) as u64
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
fn load_some(bytes: &[u8]) -> __m512i {
    // SAFETY: the mask keeps the load within the slice.
    unsafe { _mm512_maskz_loadu_epi8(first_lanes(bytes.len()), bytes.as_ptr().cast()) }
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
fn store_some(bytes: &mut [u8], register: __m512i) {
    // SAFETY: the mask keeps the store within the slice.
    unsafe {
        _mm512_mask_storeu_epi8(bytes.as_mut_ptr().cast(), first_lanes(bytes.len()), register)
    }
}
