//! Turns a logical join, whose build side has been chosen, into a physical one.

use thalweg_plan::physical::{Join, JoinKey, JoinMethod, JoinMode, JoinRange, MarkTest, Operator};

use super::{CandidateId, Search, cost};
use crate::prelude::*;

/// A physical join under construction. Its inputs grow by the keys that are not plain columns.
struct Builder {
    /// The probe side, then the build side.
    inputs: [CandidateId; 2],
    computed: [Vec<Computed>; 2],
    join: Join,
}

/// Whether a join of this kind can build its left side.
pub fn can_build_left(kind: JoinKind) -> bool {
    !matches!(kind, JoinKind::Single | JoinKind::Mark { .. })
}

impl Search<'_, '_> {
    /// The caller sets its cost, which depends on the run-time filters of the joins around it.
    pub(super) fn join(
        &mut self,
        group: RelId,
        kind: JoinKind,
        [left, right]: [CandidateId; 2],
        on: &[ScalarId],
        builds_left: bool,
    ) -> CandidateId {
        let mode = match (kind, builds_left) {
            (JoinKind::Inner, _) => JoinMode::Inner,
            (JoinKind::Full, _) => JoinMode::FullOuter,
            (JoinKind::Left, false) => JoinMode::ProbeOuter,
            (JoinKind::Left, true) => JoinMode::BuildOuter,
            (JoinKind::Semi, false) => JoinMode::ProbeSemi,
            (JoinKind::Semi, true) => JoinMode::BuildSemi,
            (JoinKind::Anti, false) => JoinMode::ProbeAnti,
            (JoinKind::Anti, true) => JoinMode::BuildAnti,
            (JoinKind::Single, _) => JoinMode::Single,
            (JoinKind::Mark { marker, .. }, _) => JoinMode::Mark(marker, MarkTest::Exists),
        };
        let mut builder =
            self.start_join(if builds_left { [right, left] } else { [left, right] }, mode, on);
        if let JoinKind::Mark { marker, test: Some(test) } = kind {
            let equal =
                self.take_comparison(&mut builder, test, |comparison| comparison == Comparison::Eq);
            let test = equal
                .map_or(MarkTest::Any(test), |(probe, _, build)| MarkTest::Equal { probe, build });
            builder.join.mode = JoinMode::Mark(marker, test);
        } else if builder.join.keys.is_empty()
            && !self.memo.has_at_most_one_row(self[builder.inputs[1]].group)
        {
            for predicate in std::mem::take(&mut builder.join.residual) {
                if !self.take_range(&mut builder, predicate) {
                    builder.join.residual.push(predicate);
                }
            }
        }
        self.finish_join(group, builder, 0.0)
    }

    pub(super) fn as_of_join(
        &mut self,
        group: RelId,
        inputs: [CandidateId; 2],
        on: &[ScalarId],
        nearest: ScalarId,
        outer: bool,
    ) -> CandidateId {
        let mut builder =
            self.start_join(inputs, if outer { JoinMode::ProbeOuter } else { JoinMode::Inner }, on);
        builder.join.nearest = self.take_range(&mut builder, nearest);
        if !builder.join.nearest {
            builder.join.residual.push(nearest);
        }
        let own = inputs
            .iter()
            .map(|&input| cost::sort(self.rows(input), self.width(self[input].group)))
            .sum();
        self.finish_join(group, builder, own)
    }

    fn start_join(&mut self, inputs: [CandidateId; 2], mode: JoinMode, on: &[ScalarId]) -> Builder {
        let (keys, residual, ranges, publishes) = Default::default();
        let join = Join {
            mode,
            method: JoinMethod::Hash,
            keys,
            residual,
            ranges,
            nearest: false,
            publishes,
        };
        let mut builder = Builder { inputs, computed: Default::default(), join };
        for predicate in self.arrange(on.to_vec()) {
            let is_equality = |comparison| matches!(comparison, Comparison::Eq | Comparison::Same);
            match self.take_comparison(&mut builder, predicate, is_equality) {
                Some((probe, comparison, build)) => {
                    builder.join.keys.push(JoinKey {
                        probe,
                        build,
                        nulls_match: !comparison.is_strict(),
                    });
                }
                None => builder.join.residual.push(predicate),
            }
        }
        builder
    }

    fn take_range(&mut self, builder: &mut Builder, predicate: ScalarId) -> bool {
        use Comparison::*;
        let range = self.take_comparison(builder, predicate, |comparison| {
            matches!(comparison, Lt | LtEq | Gt | GtEq)
        });
        builder.join.ranges.extend(range.map(|(probe, comparison, build)| JoinRange {
            probe,
            comparison,
            build,
        }));
        range.is_some()
    }

    /// `predicate` as a wanted comparison of a probe column with a build column.
    fn take_comparison(
        &mut self,
        builder: &mut Builder,
        predicate: ScalarId,
        is_wanted: impl Fn(Comparison) -> bool,
    ) -> Option<(ColumnId, Comparison, ColumnId)> {
        let [probe, build] = builder.inputs.map(|input| self[input].group);
        let (a, comparison, b) = self
            .memo
            .as_join_comparison(predicate, probe, build)
            .filter(|parts| is_wanted(parts.1))?;
        let [a, b] = [(a, 0), (b, 1)].map(|(value, side)| {
            self.memo.scalars.as_column(value).unwrap_or_else(|| {
                let column = self.memo.column_for(value);
                builder.computed[side].push((column, value));
                column
            })
        });
        Some((a, comparison, b))
    }

    fn finish_join(&mut self, group: RelId, builder: Builder, own: f64) -> CandidateId {
        let Builder { mut inputs, computed, join } = builder;
        for (input, computed) in
            inputs.iter_mut().zip(computed).filter(|(_, keys)| !keys.is_empty())
        {
            let rel = self[*input].group;
            let kept = self.memo.output(rel).clone();
            let projected =
                self.memo.intern(Rel::Project { input: rel, kept, computed: computed.clone() });
            *input = self.project(projected, *input, computed);
        }
        self.add(group, Operator::Join(join), &inputs, own)
    }
}
