//! The source of a generator's decisions, which can be replayed and shrunk.

/// Draws numbers and records them. The generator makes its simplest choice for zero, so lowering or
/// removing recorded numbers gives a smaller case.
pub struct Choices {
    pub tape: Vec<usize>,
    position: usize,
    /// Without one, the tape is followed by zeros.
    random: Option<fastrand::Rng>,
}

impl Choices {
    pub fn from_seed(seed: u64) -> Choices {
        Choices { tape: Vec::new(), position: 0, random: Some(fastrand::Rng::with_seed(seed)) }
    }

    pub fn replay(tape: &[usize]) -> Choices {
        Choices { tape: tape.to_vec(), position: 0, random: None }
    }

    pub fn below(&mut self, count: usize) -> usize {
        if self.position == self.tape.len() {
            self.tape.push(self.random.as_mut().map_or(0, |random| random.usize(..count)));
        }
        self.position += 1;
        self.tape[self.position - 1] % count
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }
}

/// A short tape for which `fails` still holds.
pub fn shrink(mut tape: Vec<usize>, mut fails: impl FnMut(&[usize]) -> bool) -> Vec<usize> {
    for width in [32, 8, 4, 2, 1, 3, 1] {
        for start in (0..tape.len()).rev().step_by(width.max(4) / 4) {
            let end = (start + width).min(tape.len());
            let Some(part) = tape.get(start..end) else { continue };
            let zeroed = part.iter().any(|&choice| choice > 0).then(|| vec![0; part.len()]);
            let edits = [Vec::new()].into_iter().chain(zeroed);
            let mut smaller = edits.map(|middle| [&tape[..start], &middle, &tape[end..]].concat());
            if let Some(smaller) = smaller.find(|smaller| fails(smaller)) {
                tape = smaller;
            }
        }
    }
    tape
}
