//! Joining a partition whose build rows are taken a slice at a time.
//!
//! All its probe rows meet each slice. What a join says of a probe row by itself, such as that it
//! has no match, is known only after the last. So the slices note their verdicts, and one more pass
//! over the probe rows returns what follows from those.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use thalweg_plan::physical::{JoinMode, MarkTest, NodeId};
use thalweg_plan::{DataType, Result};
use thalweg_vector::{Batch, Mask, Selection, Vector};

use super::DiskJoin;
use crate::Reservation;
use crate::expr::Truth;
use crate::memory::spill::Spilled;
use crate::operators::Stages;
use crate::operators::join::probe::second_match;
use crate::operators::join::{OWNER, returns_unmatched_probe_rows};
use crate::pipeline::Pipeline;
use crate::profile::Meter;

/// By the number of the probe row.
struct Verdicts {
    matched: Flags,
    /// The rows for which a mark join's test was NULL.
    unknown: Flags,
    _reservation: Reservation,
}

struct Flags(Vec<AtomicU64>);

impl Stages {
    pub(super) fn join_slices(
        &self,
        id: NodeId,
        spec: &DiskJoin,
        probe: &Spilled,
        build: &Spilled,
        slices: Vec<Range<usize>>,
    ) -> Result<Pipeline> {
        use JoinMode::*;
        let (mode, is_nearest) = (spec.join.mode, spec.join.nearest);
        let passes = |spec: &DiskJoin, probe: &dyn Fn() -> Pipeline| {
            let mut passes =
                slices.iter().map(|slice| self.pass(id, spec, probe(), build, slice.clone()));
            passes.try_fold(Pipeline::default(), |all, pass| pass.map(|pass| all.followed_by(pass)))
        };
        if matches!(mode, Inner | BuildOuter | BuildSemi | BuildAnti) && !is_nearest {
            return passes(spec, &|| self.reread(id, probe, false));
        }

        let mut reservation = self.query.memory.reservation(OWNER);
        reservation.grow(probe.rows() / 4)?;
        let [matched, unknown] = [(); 2].map(|()| Flags::new(probe.rows()));
        let verdicts = Arc::new(Verdicts { matched, unknown, _reservation: reservation });
        let mut each = spec.clone();
        let number = each.new_column("probe row", DataType::BigInt);
        each.sides[0].push(number);
        let tests_existence = matches!(mode, ProbeSemi | ProbeAnti | Mark(..));
        if tests_existence {
            let marker = each.new_column("verdict", DataType::Boolean);
            each.join.mode =
                Mark(marker, if let Mark(_, test) = mode { test } else { MarkTest::Exists });
            each.output = vec![marker];
        } else {
            each.join.mode =
                if matches!(mode, FullOuter | BuildOuter) { BuildOuter } else { Inner };
        }
        each.output.push(number);

        let numbered = || self.reread(id, probe, true);
        let unmatched = || {
            verdicts.step(
                numbered(),
                |verdicts, rows, numbers| {
                    Ok(rows.filter(&Selection::new(!verdicts.matched.get(numbers))))
                },
                true,
            )
        };
        let matches = passes(&each, if is_nearest { &unmatched } else { &numbered })?;
        let matches = verdicts.step(
            matches,
            move |verdicts, rows, numbers| {
                if tests_existence {
                    verdicts.matched.set(numbers, &rows.columns[0].true_rows());
                    verdicts.unknown.set(numbers, &!rows.columns[0].valid_rows());
                    return Ok(Batch::default());
                }
                let is_repeated = verdicts.matched.set(numbers, &numbers.valid_rows());
                if is_repeated && matches!(mode, Single) { Err(second_match()) } else { Ok(rows) }
            },
            false,
        );

        let output = Arc::new(spec.shape()?.output);
        let conclusions = verdicts.step(
            numbered(),
            move |verdicts, rows, numbers| {
                let (trues, mut nulls) =
                    (verdicts.matched.get(numbers), verdicts.unknown.get(numbers));
                nulls.subtract(&trues);
                let kept = match mode {
                    Mark(..) => {
                        return Ok(output.without_build(
                            &rows,
                            Some(&Truth { trues, nulls: Some(nulls) }.into_vector()),
                        ));
                    }
                    ProbeSemi => trues,
                    _ => !trues,
                };
                Ok(output.without_build(&rows.filter(&Selection::new(kept)), None))
            },
            false,
        );
        let concludes = tests_existence || returns_unmatched_probe_rows(mode);
        Ok(if concludes { matches.followed_by(conclusions) } else { matches })
    }
}

impl Verdicts {
    /// Adds a step for rows whose last column has their numbers. It stays only if `keeps_numbers`.
    fn step(
        self: &Arc<Self>,
        rows: Pipeline,
        step: impl Fn(&Verdicts, Batch, &Vector) -> Result<Batch> + Clone + Send + Sync + 'static,
        keeps_numbers: bool,
    ) -> Pipeline {
        let verdicts = self.clone();
        rows.then(Meter::default(), move || {
            let (verdicts, step) = (verdicts.clone(), step.clone());
            move |mut rows: Batch| {
                let numbers = rows.columns[rows.columns.len() - 1].clone();
                rows.columns.truncate(rows.columns.len() - usize::from(!keeps_numbers));
                step(&verdicts, rows, &numbers)
            }
        })
    }
}

impl Flags {
    fn new(rows: usize) -> Flags {
        Flags((0..rows.div_ceil(64)).map(|_| 0.into()).collect())
    }

    fn get(&self, numbers: &Vector) -> Mask {
        let numbers = numbers.ints();
        let numbers = numbers.as_width::<i64>();
        Mask::from_fn(numbers.len(), |at| {
            self.0[numbers[at] as usize / 64].load(Relaxed) >> (numbers[at] % 64) & 1 == 1
        })
    }

    /// Sets the flags of the `chosen` among `numbers`, and tells whether any was set before.
    fn set(&self, numbers: &Vector, chosen: &Mask) -> bool {
        let (numbers, mut was_set) = (numbers.ints(), false);
        let numbers = numbers.as_width::<i64>();
        chosen.for_each(|at| {
            let bit = 1 << (numbers[at] % 64);
            was_set |= self.0[numbers[at] as usize / 64].fetch_or(bit, Relaxed) & bit != 0;
        });
        was_set
    }
}
