//! Proposes partition and sort keys for a table, given the filters that its scans have.
//!
//! [`advise`] draws a `sample` of the table, and lays it out in each of the `candidates`. The
//! `simulation` cuts it into blocks as the writer would, and asks each scan's own pruner which of
//! them it must read. So the advice counts on no skipping that the engine would not do.

mod candidates;
mod layout;
mod sample;
mod simulation;
mod warnings;

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use thalweg_exec::{Pruner, Source};
use thalweg_plan::{Result, bail};

pub use self::layout::{Layout, Subject};
use self::sample::Sample;
use self::simulation::Outcome;
use crate::{Host, Transaction};

const MOST_PROPOSALS: usize = 3;

/// TUNING: of a longer workload, this many scans at even steps stand for all.
const MOST_SCANS: usize = 200;

pub struct Request<'a> {
    pub subject: Subject<'a>,
    pub source: Arc<dyn Source>,
    pub row_group_rows: usize,
    /// The filters of each scan of the table in the workload.
    pub scans: Vec<Arc<dyn Pruner>>,
    /// A layout of the user's, to judge beside the proposals.
    pub given: Option<Layout>,
}

impl<'a> Request<'a> {
    /// With no scans yet.
    pub fn new(transaction: &mut Transaction, subject: Subject<'a>) -> Result<Request<'a>> {
        let row_group_rows = transaction.options()?.for_writing(subject.table)?.row_group_rows;
        let source = transaction.version(subject.table)?.source()?;
        Ok(Request { subject, source, row_group_rows, scans: Vec::new(), given: None })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Current,
    Given,
    Proposed,
}

pub struct Advice {
    pub kind: Kind,
    pub layout: Layout,
    pub partitions: u64,
    /// The share of the rows that the average scan does not read.
    pub skipped: f64,
    pub warnings: Vec<String>,
}

/// The current layout, the given one, and then those that beat the current one, the best first.
pub fn advise(mut request: Request, host: &dyn Host) -> Result<Vec<Advice>> {
    let step = request.scans.len().div_ceil(MOST_SCANS).max(1);
    request.scans = request.scans.into_iter().step_by(step).collect();
    let current = Layout::of(request.subject.table);
    let sample = Sample::draw(&request, [&current].into_iter().chain(&request.given), host)?;
    if sample.rows() == 0 {
        bail!(
            InvalidInput,
            "table \"{}\" has no rows to judge a layout by",
            request.subject.table.name
        );
    }
    let judge = |kind, layout: Layout| {
        host.query().interrupt.check()?;
        let outcome @ Outcome { partitions, skipped } = simulation::run(&sample, &layout)?;
        let warnings = warnings::of(&sample, &layout, &outcome)?;
        Ok(Advice { kind, layout, partitions, skipped, warnings })
    };

    // The files may be older than the table's keys, or come from many inserts.
    let skipped = simulation::measure(&request, host)?;
    let mut advice = vec![Advice { skipped, ..judge(Kind::Current, current)? }];
    advice.extend(request.given.clone().map(|layout| judge(Kind::Given, layout)).transpose()?);
    let proposals =
        candidates::all(&sample)?.into_iter().map(|layout| judge(Kind::Proposed, layout));
    let mut proposals: Vec<Advice> = proposals.collect::<Result<_>>()?;
    proposals.retain(|it| it.warnings.is_empty() && it.skipped > skipped + NOISE);
    advice.extend(best(proposals));
    Ok(advice)
}

/// TUNING: the sample does not tell shares apart that differ by less.
const NOISE: f64 = 0.02;

/// Of those that skip about as much, the one that is easiest to keep up comes first. Each starts
/// with other keys than those before it, to give a real choice.
fn best(mut proposals: Vec<Advice>) -> Vec<Advice> {
    let mut chosen = Vec::new();
    while chosen.len() < MOST_PROPOSALS
        && let Some(most) = proposals.iter().map(|it| it.skipped).max_by(f64::total_cmp)
    {
        let rank = |it: &&Advice| {
            (it.skipped < most - NOISE, it.layout.upkeep(), Reverse((it.skipped * 1e3) as u64))
        };
        let at = proposals.iter().position_min_by_key(rank).unwrap_or(0);
        let next = proposals.swap_remove(at);
        proposals.retain(|it| !it.layout.starts_like(&next.layout));
        chosen.push(next);
    }
    chosen
}
