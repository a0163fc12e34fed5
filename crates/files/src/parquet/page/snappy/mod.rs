//! Snappy decompression, which takes most of the time of a first query on most Parquet files.
//!
//! A stream is a chain of elements, each of a few bytes: a literal, or a copy of earlier output. A
//! plain decoder learns where an element starts only from the one before, and so waits about eight
//! cycles for each. With AVX-512 the chain is followed many elements at a time, which on pages of
//! integers and of text is
//! 1.9 and 2.4 times as fast as the `snap` crate (on Zen 5). Elsewhere that crate is used.

#[cfg(target_arch = "x86_64")]
mod avx512;

use std::io;

/// Fills `out`, or says how long it should have been.
pub fn decompress(stored: &[u8], out: &mut [u8]) -> io::Result<usize> {
    #[cfg(target_arch = "x86_64")]
    if snap::raw::decompress_len(stored)? == out.len() && avx512::decompress(stored, out).is_some()
    {
        return Ok(out.len());
    }
    // This also finds the words for any damage.
    Ok(snap::raw::Decoder::new().decompress(stored, out)?)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    /// Stretches of noise, counting integers, words and runs.
    fn sample(rng: &mut Rng) -> Vec<u8> {
        let mut bytes = Vec::new();
        for _ in 0..rng.usize(0..12) {
            let (len, start) = (1 << rng.u32(0..12), rng.u64(..1 << 40));
            for step in 0..len {
                match start % 5 {
                    0 => bytes.push(rng.u8(..)),
                    1 => bytes.extend((start + step).to_le_bytes()),
                    2 => bytes.extend(rng.u64(..1 << 20).to_le_bytes()),
                    3 => bytes.extend(
                        rng.choice(["a ", "river ", "runs fastest along its thalweg, and "])
                            .unwrap()
                            .bytes(),
                    ),
                    _ => bytes.push((step % (1 + start % 7)) as u8),
                }
            }
        }
        bytes
    }

    #[test]
    fn intact_and_damaged_streams_read_as_the_snap_crate_reads_them() {
        for seed in 0..1000 {
            let rng = &mut Rng::with_seed(seed);
            let plain = sample(rng);
            let mut stored = snap::raw::Encoder::new().compress_vec(&plain).unwrap();
            for round in 0..6 {
                let (mut ours, mut theirs) = (vec![1; plain.len()], vec![2; plain.len()]);
                let expected = snap::raw::Decoder::new().decompress(&stored, &mut theirs).ok();
                assert_eq!(super::decompress(&stored, &mut ours).ok(), expected, "seed {seed}");
                let len = expected.unwrap_or(0);
                assert!(
                    ours[..len] == theirs[..len] && (round > 0 || ours == plain),
                    "seed {seed}"
                );
                #[cfg(target_arch = "x86_64")]
                if round == 0 && super::avx512::is_detected() {
                    assert!(super::avx512::decompress(&stored, &mut ours).is_some(), "seed {seed}");
                }
                let at = rng.usize(..stored.len());
                stored[at] ^= 1 << rng.u8(0..8);
            }
        }
    }
}
