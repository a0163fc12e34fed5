//! The ways for workers to join: by giving each all of one side, or the same keys of both.

use thalweg_plan::physical::{Join, JoinKey, JoinMethod, JoinMode, Operator, Shuffle};

use super::{Choices, Distribution, Needs, Placed, Placer};
use crate::prelude::*;
use crate::search::{CandidateId, cost};

const PROBE: usize = 0;
const BUILD: usize = 1;

/// TUNING: a key is salted if it would add this much to one worker's share of the rows.
const LEAST_OVERLOAD: f64 = 0.1;

impl Placer<'_, '_, '_> {
    pub(super) fn joins(
        &mut self,
        original: CandidateId,
        join: &Join,
        inputs: [&Choices; 2],
        needs: Needs,
    ) -> Vec<Placed> {
        if join.method != JoinMethod::Hash {
            return Vec::new();
        }
        // A row whose key has failed is judged against rows with any key.
        let can_partition = !join.keys.is_empty() && join.fallible.is_none();
        let mut plans = Vec::new();
        // Once the join's filters have thinned them out, the probe rows may be worth gathering.
        if let Some(probe) = self.cheapest(inputs[PROBE].spread().cloned()) {
            let sides = [&self.gather(&probe, None), &inputs[BUILD].on_coordinator];
            plans.push(self.join(original, sides, Distribution::Coordinator));
        }
        if self.search.memo.allows("broadcast_join") || !can_partition {
            plans.extend(self.broadcast_joins(original, join, inputs, needs));
        }
        if can_partition {
            plans.extend(self.bucket_joins(original, join, inputs));
            for keys in key_lists(join, inputs) {
                plans.extend(self.hash_join(original, join, inputs, &keys));
            }
            plans.extend(self.salted_join(original, join, inputs));
        }
        plans
    }

    fn broadcast_joins(
        &mut self,
        original: CandidateId,
        join: &Join,
        inputs: [&Choices; 2],
        needs: Needs,
    ) -> Vec<Placed> {
        let mut plans = Vec::new();
        // A copy has no keys by which to restore its order.
        let ordered = self.ordered_side(original, join).filter(|_| needs.order);
        for copied in
            [BUILD, PROBE].into_iter().filter(|&it| may_copy(join, it) && Some(it) != ordered)
        {
            let others = &inputs[1 - copied].on_workers;
            let copies =
                if others.is_empty() { Vec::new() } else { self.everywhere(inputs[copied]) };
            for (other, copy) in others.iter().cartesian_product(&copies) {
                let sides = if copied == BUILD { [other, copy] } else { [copy, other] };
                plans.push(self.join(original, sides, other.distribution.clone()));
            }
        }
        plans
    }

    fn bucket_joins(
        &mut self,
        original: CandidateId,
        join: &Join,
        [probes, builds]: [&Choices; 2],
    ) -> Vec<Placed> {
        let are_paired =
            |[probe, build]: &[&Placed; 2]| match (&probe.distribution, &build.distribution) {
                (Distribution::Bucketed(a, own), Distribution::Bucketed(b, other)) => {
                    own == other
                        && join.keys.iter().any(|it| a.contains(it.probe) && b.contains(it.build))
                }
                _ => false,
            };
        let pairs =
            probes.spread().flat_map(|probe| builds.spread().map(move |build| [probe, build]));
        let pairs = pairs.filter(are_paired).collect_vec();
        pairs.into_iter().map(|sides| self.partitioned(original, join, sides)).collect()
    }

    /// Both sides hashed by `keys`. One that is so already is not shuffled.
    fn hash_join(
        &mut self,
        original: CandidateId,
        join: &Join,
        inputs: [&Choices; 2],
        keys: &[JoinKey],
    ) -> Option<Placed> {
        let mut hashed = |side: usize| {
            let keys = keys.iter().map(|key| column_of(key, side)).collect_vec();
            let is_hashed = |placed: &&Placed| {
                matches!(&placed.distribution, Distribution::Hashed(own)
                    if own.len() == keys.len() && own.iter().zip(&keys).all(|(a, &b)| a.contains(b)))
            };
            let as_it_is = inputs[side].spread().filter(is_hashed).cloned().collect_vec();
            let shuffled = self.shuffle(inputs[side], Shuffle { keys, ..Shuffle::default() });
            self.cheapest(as_it_is.into_iter().chain(shuffled))
        };
        let [probe, build] = [hashed(PROBE)?, hashed(BUILD)?];
        let placed = self.partitioned(original, join, [&probe, &build]);
        // All wait for the worker that has the most frequent key.
        let top = self.frequent(original, keys).first().map_or(0.0, |(_, share)| *share);
        self.search[placed.plan].cost += top * (self.workers - 1.0) * self.probing(original);
        Some(placed)
    }

    fn salted_join(
        &mut self,
        original: CandidateId,
        join: &Join,
        inputs: [&Choices; 2],
    ) -> Option<Placed> {
        if !may_copy(join, BUILD) || !self.search.memo.allows("salted_join") {
            return None;
        }
        let frequent = self.frequent(original, &join.keys).into_iter();
        let hot = frequent.filter(|(_, share)| share * (self.workers - 1.0) >= LEAST_OVERLOAD);
        let hot = Some(hot.map(|(value, _)| value).collect_vec()).filter(|hot| !hot.is_empty())?;
        let mut salted = |side: usize| {
            let keys = vec![column_of(&join.keys[0], side)];
            self.shuffle(
                inputs[side],
                Shuffle { keys, hot: hot.clone(), copies_hot: side == BUILD },
            )
        };
        let [probe, build] = [salted(PROBE)?, salted(BUILD)?];
        let placed = self.join(original, [&probe, &build], Distribution::Scattered);
        let group = self.group(build.plan);
        let keys = self.search.memo.distinct(group, &ColumnSet::of(join.keys[0].build)).count;
        let copied = self.search.rows(build.plan) * (hot.len() as f64 / keys).min(1.0);
        let width = self.search.width(group);
        self.search[placed.plan].cost +=
            self.transfer(build.plan, copied) + cost::build(copied, width, 0.0);
        Some(placed)
    }

    /// A join of sides that have equal keys on the same worker.
    fn partitioned(&mut self, original: CandidateId, join: &Join, sides: [&Placed; 2]) -> Placed {
        // The keys of a side that may be padded say nothing of where its rows are.
        let unpadded = [PROBE, BUILD].into_iter().find(|&side| may_copy(join, 1 - side));
        let distribution =
            unpadded.map_or(Distribution::Scattered, |it| sides[it].distribution.clone());
        self.join(original, sides, distribution)
    }

    /// `original` over other inputs, with its rows left as `distribution` says.
    pub(super) fn join(
        &mut self,
        original: CandidateId,
        [probe, build]: [&Placed; 2],
        mut distribution: Distribution,
    ) -> Placed {
        let Operator::Join(join) = self.search[original].operator.clone() else {
            unreachable!("the caller checks")
        };
        let build = if join.nearest { self.in_order(build.clone()) } else { build.clone() };
        let order =
            self.ordered_side(original, &join).map(|side| [probe, &build][side].order.clone());
        let (kept, credit) = self.filtering(original, &join, [probe.plan, build.plan]);
        let [probe_rows, build_rows] = [probe.plan, build.plan].map(|side| self.search.rows(side));
        let [probe_width, build_width] =
            [probe.plan, build.plan].map(|it| self.search.width(self.group(it)));
        // Every worker does the part that is for a side which it has whole.
        let times = |side: &Placed| self.share(&side.distribution) / self.share(&distribution);
        let building = cost::build(build_rows, build_width, 0.0) * times(&build);
        let probing = cost::probe(probe_rows * kept, build_rows, 0.0) * times(probe);
        let rest = match join.keys[..] {
            [] => self.work(original),
            _ => cost::emit(self.search.rows(original), probe_width, build_width, build_rows, 0.0),
        };
        if matches!(join.mode, JoinMode::Inner) {
            distribution = distribution.with_equalities(&join.keys);
        }
        let (group, inputs) = (self.group(original), [probe.plan, build.plan]);
        let placed =
            self.add(group, Operator::Join(join), &inputs, building + probing + rest, distribution);
        self.search[placed.plan].cost -= credit;
        self.credits.insert(placed.plan, credit);
        Placed { order: order.unwrap_or_default(), ..placed }
    }

    /// The side whose order the join keeps, as it only drops rows of that or adds columns to them.
    /// Subqueries become such joins, and whoever writes one expects the order to stay.
    pub(super) fn ordered_side(&self, original: CandidateId, join: &Join) -> Option<usize> {
        use JoinMode::*;
        let build = self.group(self.search[original].inputs[BUILD]);
        match join.mode {
            ProbeSemi | ProbeAnti | Single | Mark(..) => Some(PROBE),
            BuildSemi | BuildAnti => Some(BUILD),
            Inner | ProbeOuter if join.nearest || self.search.memo.has_at_most_one_row(build) => {
                Some(PROBE)
            }
            Inner | ProbeOuter => {
                let keys = join.keys.iter().filter(|key| !key.nulls_match).map(|key| key.build);
                self.search.memo.is_key_of(&keys.collect(), build).then_some(PROBE)
            }
            BuildOuter | FullOuter => None,
        }
    }

    /// The scan from which `column` comes, and its position there.
    fn scanned_as(&self, plan: CandidateId, column: ColumnId) -> Option<(ScanSource, usize)> {
        if let Operator::Scan(scan) = &self.search[plan].operator {
            return Some((scan.source, scan.columns.iter().find(|it| it.id == column)?.position));
        }
        // A join's own column comes after the one that it equals.
        let (at, column) = self.search.sources(plan, column).pop()?;
        with_stack(|| self.scanned_as(self.search[plan].inputs[at], column))
    }

    /// The most frequent probe values of a single key, with their shares of the rows.
    fn frequent(&self, original: CandidateId, keys: &[JoinKey]) -> Vec<(Value, f64)> {
        let (memo, probe) = (&self.search.memo, self.search[original].inputs[PROBE]);
        let [key] = keys else { return Vec::new() };
        let is_large = self.is_forced || self.search.rows(probe) > cost::CACHED_ROWS;
        let Some((ScanSource::Table(table), position)) = self.scanned_as(probe, key.probe) else {
            return Vec::new();
        };
        let (table, storage) = (memo.table(table), memo.scalars[key.probe].ty.storage());
        let is_alike =
            table.schema().columns.get(position).is_some_and(|it| it.ty.storage() == storage);
        if is_large && is_alike { table.estimate_frequent(position) } else { Vec::new() }
    }

    /// One worker's part in receiving and looking up the probe rows.
    fn probing(&self, original: CandidateId) -> f64 {
        let [probe, build] = [PROBE, BUILD].map(|side| self.search[original].inputs[side]);
        let rows = self.search.rows(probe);
        (self.transfer(probe, rows) + cost::probe(rows, self.search.rows(build), 0.0))
            / self.workers
    }
}

fn column_of(key: &JoinKey, side: usize) -> ColumnId {
    [key.probe, key.build][side]
}

/// Whether several workers may have the same row of a side. They may not if the join returns such
/// a row by itself, as each of them would.
fn may_copy(join: &Join, side: usize) -> bool {
    use JoinMode::*;
    match join.mode {
        Inner => side == BUILD || !join.nearest,
        ProbeOuter | ProbeSemi | ProbeAnti | Single | Mark(..) => side == BUILD,
        BuildOuter | BuildSemi | BuildAnti => side == PROBE,
        FullOuter => false,
    }
}

/// The keys to try hashing by: all, and those by which an input is hashed already.
fn key_lists(join: &Join, inputs: [&Choices; 2]) -> Vec<Vec<JoinKey>> {
    let mut lists = vec![join.keys.clone()];
    for side in [PROBE, BUILD] {
        for placed in inputs[side].spread() {
            let Distribution::Hashed(hashed) = &placed.distribution else { continue };
            let key =
                |own: &ColumnSet| join.keys.iter().find(|it| own.contains(column_of(it, side)));
            lists.extend(hashed.iter().map(|own| key(own).copied()).collect::<Option<Vec<_>>>());
        }
    }
    lists.into_iter().unique_by(|keys| keys.iter().map(|it| it.probe).collect_vec()).collect()
}
