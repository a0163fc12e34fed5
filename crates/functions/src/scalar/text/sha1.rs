//! The SHA-1 digest of FIPS 180-4, which none of our libraries has.

const BLOCK_LEN: usize = 64;

pub fn digest(message: &[u8]) -> Vec<u8> {
    let (blocks, rest) = message.as_chunks::<BLOCK_LEN>();
    let mut tail = [rest, &[0x80]].concat();
    tail.resize((tail.len() + 8).next_multiple_of(BLOCK_LEN) - 8, 0);
    tail.extend((message.len() as u64 * 8).to_be_bytes());

    let start = [0x6745_2301, 0xEFCD_AB89, 0x98BA_DCFE, 0x1032_5476, 0xC3D2_E1F0];
    let state = blocks.iter().chain(tail.as_chunks().0).fold(start, compress);
    state.into_iter().flat_map(u32::to_be_bytes).collect()
}

fn compress(state: [u32; 5], block: &[u8; BLOCK_LEN]) -> [u32; 5] {
    let mut words = [0; 80];
    for (word, bytes) in words.iter_mut().zip(block.as_chunks().0) {
        *word = u32::from_be_bytes(*bytes);
    }
    for at in 16..80 {
        words[at] =
            (words[at - 3] ^ words[at - 8] ^ words[at - 14] ^ words[at - 16]).rotate_left(1);
    }
    let mixed = words.iter().enumerate().fold(state, |[a, b, c, d, e], (round, &word)| {
        let (mix, constant) = match round / 20 {
            0 => (b & c | !b & d, 0x5A82_7999),
            1 => (b ^ c ^ d, 0x6ED9_EBA1),
            2 => (b & c | b & d | c & d, 0x8F1B_BCDC),
            _ => (b ^ c ^ d, 0xCA62_C1D6),
        };
        let sum = [mix, e, constant, word].into_iter().fold(a.rotate_left(5), u32::wrapping_add);
        [sum, a, b.rotate_left(30), c, d]
    });
    std::array::from_fn(|at| state[at].wrapping_add(mixed[at]))
}
