//! Parquet's mix of repeated and bit-packed runs, for dictionary codes and for levels.

/// Bit-packed runs hold whole groups of this many values.
const GROUP: usize = 8;

/// TUNING: a shorter repeat saves little, and slows the reader by cutting a packed run in two.
const LEAST_REPEAT: usize = 32;

/// Appends values of at most `bits` bits.
pub(super) fn encode(values: &[u32], bits: u32, out: &mut Vec<u8>) {
    let (mut written, mut at) = (0, 0);
    while let Some(&first) = values.get(at) {
        let count = values[at..].iter().take_while(|&&value| value == first).count();
        if count < LEAST_REPEAT {
            at += GROUP;
            continue;
        }
        pack(&values[written..at], bits, out);
        repeat(first, count, bits, out);
        at += count;
        written = at;
    }
    pack(&values[written..], bits, out);
}

pub(super) fn repeat(value: u32, count: usize, bits: u32, out: &mut Vec<u8>) {
    push_varint(count << 1, out);
    out.extend(&value.to_le_bytes()[..bits.div_ceil(8) as usize]);
}

/// Pads the last group with zeros, so only the final run may end within one.
fn pack(values: &[u32], bits: u32, out: &mut Vec<u8>) {
    let groups = values.len().div_ceil(GROUP);
    if groups == 0 {
        return;
    }
    push_varint(groups << 1 | 1, out);
    let end = out.len() + groups * bits as usize;
    let (mut word, mut filled) = (0_u64, 0);
    for &value in values {
        word |= u64::from(value) << filled;
        filled += bits;
        if filled >= 32 {
            out.extend((word as u32).to_le_bytes());
            (word, filled) = (word >> 32, filled - 32);
        }
    }
    out.extend((word as u32).to_le_bytes());
    out.resize(end, 0);
}

fn push_varint(mut number: usize, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}
