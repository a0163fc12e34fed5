//! What a join costs as a lookup or a merge join, so that the order of joins can count on indexes.

use super::table::{Table, Term};
use crate::prelude::*;
use crate::search::cost;

impl Table<'_> {
    /// The cheapest way to read the probe side through an index on a key, if it is one such table.
    /// As with hashing, the cost of the build side is left out.
    pub fn price_by_index(&self, joined: usize, inputs: [usize; 2]) -> Option<Term> {
        let (graph, rows) = (self.graph, self[joined].rows);
        let [probe, build] = inputs.map(|input| &self[input]);
        let table = graph.leaves[probe.spine].table.filter(|_| probe.inputs.is_none())?;
        let keeps_probe_rows =
            graph.attachment(build.set).is_some_and(|it| it.kind != JoinKind::Semi)
                || graph.attachment(probe.set).is_some_and(|it| it.kind == JoinKind::Full);
        let emit = cost::emit(rows, probe.width, build.width, build.rows, 0.0);

        let mut ways = Vec::new();
        for class in self.shared_classes(probe.set, build.set).map(|at| &graph.classes[at]) {
            let fetched_in = |leaf| class.member_in(leaf)?.fetched_by_index;
            let Some(fetched) = fetched_in(probe.spine) else { continue };
            if graph.may_look_up && !keeps_probe_rows {
                let cost =
                    cost::lookup(build.rows, table.rows, rows / probe.rows.max(1.0), fetched)
                        + cost::build(build.rows, build.width, 0.0)
                        + cost::probe(rows, build.rows, 0.0)
                        + cost::copy(rows, 1.0 + probe.width);
                ways.push(Term { cost, leaves: build.set });
            }
            if graph.may_merge
                && build.inputs.is_none()
                && build.rows >= cost::CACHED_ROWS
                && let Some((other, lacking)) =
                    graph.leaves[build.spine].table.zip(fetched_in(build.spine))
            {
                let in_order = |rows, fetched| cost::index_scan(rows, fetched) - cost::scan(rows);
                let cost = probe.cost
                    + in_order(table.rows, fetched)
                    + in_order(other.rows, lacking)
                    + cost::merge(probe.rows + build.rows);
                ways.push(Term { cost, leaves: 0 });
            }
        }
        let best = ways.into_iter().min_by(|a, b| a.cost.total_cmp(&b.cost))?;
        Some(Term {
            cost: (best.cost + emit) * cost::noise(self.seed, (build.set, probe.set, "index")),
            ..best
        })
    }
}
