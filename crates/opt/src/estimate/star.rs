//! A table and some that it is joined to, with what its sample says of each combination of them.

use std::cell::Cell;
use std::rc::Rc;

use crate::prelude::*;

/// Corrects the sizes that distinct counts give for joins of a hub to its partners.
pub struct Star {
    matching: Rc<Matching>,
    /// For each partner, the matches for a row of the hub that distinct counts suggest.
    guesses: Vec<f64>,
    /// By the set of partners, a bit each. Zero until it is asked for.
    corrections: Vec<Cell<f64>>,
}

impl Star {
    pub fn new(matching: Rc<Matching>, guesses: Vec<f64>) -> Star {
        let corrections = vec![Cell::new(0.0); 1 << guesses.len()];
        corrections[0].set(1.0);
        Star { matching, guesses, corrections }
    }

    /// The factor by which the join of the hub to `partners` is larger than guessed.
    pub fn correction(&self, partners: usize) -> f64 {
        if self.corrections[partners].get() == 0.0 {
            self.corrections[partners].set(self.work_out(partners).max(f64::MIN_POSITIVE));
        }
        self.corrections[partners].get()
    }

    fn work_out(&self, partners: usize) -> f64 {
        let each = || (0..self.guesses.len()).filter(move |at| partners >> at & 1 == 1);
        let guess: f64 = each().map(|at| self.guesses[at]).product();
        let kinds = || self.matching.kinds.iter();
        let sampled: f64 = kinds().map(|kind| kind.rows as f64).sum();
        let joined = |kind: &MatchingRows| {
            kind.rows as f64 * each().map(|at| kind.matches[at]).product::<f64>()
        };
        let found: f64 = kinds().map(joined).sum();
        if found > 0.0 {
            return found / sampled / guess;
        }
        // No sampled row has a match in them all, so fewer than one in a sample's worth does.
        let independent: f64 = match partners.is_power_of_two() {
            true => 1.0,
            false => each().map(|at| self.correction(1 << at)).product(),
        };
        let repeats: f64 = each().map(|at| self.matches_if_any(at)).product();
        independent.min(0.5 / sampled * repeats / guess)
    }

    /// The matches that a row has in a partner where it has some.
    fn matches_if_any(&self, partner: usize) -> f64 {
        let matches = self.matching.kinds.iter().map(|kind| kind.matches[partner]);
        matches.fold(1.0, f64::max)
    }
}
