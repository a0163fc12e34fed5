//! The best plan found so far for each set of leaves, and what a join of two of them costs.
//!
//! A join's run-time filters make work cheaper that lies deep in its probe side. So a plan's cost is
//! kept as a sum of *terms*, each with the leaves whose rows it is proportional to. A filter that
//! keeps a tenth of a leaf's rows divides by ten every term that names the leaf.

use smallvec::SmallVec;

use super::graph::{Attachment, Class, Graph, Leaf};
use super::{Set, is_subset, members, single};
use crate::estimate::Distinct;
use crate::prelude::*;
use crate::search::cost;
use crate::search::join::can_build_left;

pub struct Table<'g> {
    pub graph: &'g Graph,
    pub seed: Option<u64>,
    positions: Map<Set, usize>,
    entries: Vec<Entry>,
}

pub struct Entry {
    pub set: Set,
    pub rows: f64,
    /// Without what no run-time filter can save of the leaves, which is the same for all plans.
    pub cost: f64,
    /// The entries of the probe side and the build side.
    pub inputs: Option<[usize; 2]>,
    /// The leaf at the bottom of the probe sides. Rows come in its order.
    pub spine: usize,
    pub width: f64,
    /// Empty until the entry is first joined, by when its plan is final.
    terms: Vec<Term>,
    /// For each class, its values in these leaves.
    keys: Vec<Distinct>,
}

#[derive(Clone, Copy)]
pub struct Term {
    pub cost: f64,
    pub leaves: Set,
}

/// The values of a class that has no member in a set of leaves.
const ABSENT: Distinct = Distinct { count: f64::MAX, domain: f64::MAX };

struct RuntimeFilter {
    targets: Set,
    share: f64,
    /// The leaves whose own filters make this one tighter.
    sources: Set,
}

impl<'g> Table<'g> {
    /// The entry of each leaf has the leaf's number.
    pub fn new(graph: &'g Graph, seed: Option<u64>) -> Table<'g> {
        let entry = |(spine, leaf): (usize, &Leaf)| {
            let key =
                |class: &Class| class.member_in(spine).map_or(ABSENT, |member| member.distinct);
            let (set, cost, keys) =
                (single(spine), leaf.avoidable(), graph.classes.iter().map(key).collect());
            let mut terms = vec![Term { cost: leaf.reducible, leaves: set }];
            terms.extend(leaf.table.map(|table| Term { cost: table.floor, leaves: 0 }));
            Entry {
                set,
                rows: leaf.rows,
                cost,
                inputs: None,
                spine,
                width: leaf.width,
                terms,
                keys,
            }
        };
        let entries = graph.leaves.iter().enumerate().map(entry).collect_vec();
        let positions =
            entries.iter().zip(0..).map(|(entry, position)| (entry.set, position)).collect();
        Table { graph, seed, positions, entries }
    }

    pub fn find(&self, set: Set) -> Option<usize> {
        self.positions.get(&set).copied()
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The part of an entry's cost that falls with the rows of `leaf`.
    pub fn cost_proportional_to(&mut self, entry: usize, leaf: usize) -> f64 {
        self.complete(entry);
        self[entry]
            .terms
            .iter()
            .filter(|term| term.leaves & single(leaf) != 0)
            .map(|term| term.cost)
            .sum()
    }

    /// Tries the join of two entries both ways round, and returns the entry of the result. `None` if
    /// the conflict rules forbid the join.
    pub fn join(&mut self, a: usize, b: usize) -> Option<usize> {
        let graph = self.graph;
        let [left, right] = if graph.attachment(self[a].set).is_some() { [b, a] } else { [a, b] };
        let (left_set, attachment) = (self[left].set, graph.attachment(self[right].set));
        if graph.attachment(left_set).is_some()
            || attachment.is_some_and(|join| !is_subset(join.requires, left_set))
        {
            return None;
        }
        self.complete(left);
        self.complete(right);
        let set = left_set | self[right].set;
        let joined = *self.positions.entry(set).or_insert(self.entries.len());
        let rows = self.estimate(&self[left], &self[right], attachment);
        if joined == self.entries.len() {
            let (width, terms, keys) =
                (self[left].width + self[right].width, Vec::new(), Vec::new());
            self.entries.push(Entry {
                set,
                rows,
                cost: f64::MAX,
                inputs: None,
                spine: 0,
                width,
                terms,
                keys,
            });
        }
        // Each way to a set gives its own estimate. Most errors make one too low, so the highest counts.
        if self[joined].terms.is_empty() {
            self.entries[joined].rows = rows.max(self[joined].rows);
        }
        self.offer(joined, [left, right]);
        if graph.may_swap_sides && attachment.is_none_or(|join| can_build_left(join.kind)) {
            self.offer(joined, [right, left]);
        }
        Some(joined)
    }

    /// Makes `inputs` the probe side and the build side of `joined`, if the join's kind allows.
    pub fn fix_sides(&mut self, joined: usize, inputs: [usize; 2]) {
        if self.graph.attachment(self[inputs[0]].set).is_none_or(|join| can_build_left(join.kind)) {
            self.entries[joined].inputs = None;
            self.offer(joined, inputs);
        }
    }

    fn offer(&mut self, joined: usize, inputs: [usize; 2]) {
        let mut cost = self[inputs[1]].cost;
        if self[joined].inputs.is_some() && cost >= self[joined].cost {
            return;
        }
        self.price(joined, inputs, |term| cost += term.cost);
        let spine = self[inputs[0]].spine;
        let entry = &mut self.entries[joined];
        if entry.inputs.is_none() || cost < entry.cost {
            (entry.cost, entry.inputs, entry.spine) = (cost, Some(inputs), spine);
            entry.terms.clear();
        }
    }

    /// Works out what only an input of a further join needs.
    fn complete(&mut self, joined: usize) {
        let (Some(inputs), []) = (self[joined].inputs, &self[joined].terms[..]) else { return };
        let [probe, build] = inputs.map(|input| &self[input]);
        let mut terms = build.terms.clone();
        self.price(joined, inputs, |term| {
            match terms.iter_mut().find(|other| other.leaves == term.leaves) {
                Some(other) => other.cost += term.cost,
                None => terms.push(term),
            }
        });
        let rows = self[joined].rows;
        // The keys of a join that keeps unmatched rows say nothing of its result.
        let narrows = |side: &Entry| {
            self.graph.attachment(side.set).is_none_or(|join| join.kind == JoinKind::Semi)
        };
        let merge = |(&a, &b): (&Distinct, &Distinct)| {
            let [a, b] = [(a, probe), (b, build)]
                .map(|(key, side)| if narrows(side) { key } else { ABSENT });
            Distinct { count: a.count.min(b.count).min(rows), domain: a.domain.min(b.domain) }
        };
        let keys = probe.keys.iter().zip(&build.keys).map(merge).collect();
        let entry = &mut self.entries[joined];
        (entry.terms, entry.keys) = (terms, keys);
    }

    fn estimate(&self, left: &Entry, right: &Entry, attachment: Option<&Attachment>) -> f64 {
        let graph = self.graph;
        let conditions: f64 =
            graph.conditions_between(left.set, right.set).map(|c| c.selectivity).product();
        let fanout = attachment.map_or_else(
            || {
                let domain = |class: usize| left.keys[class].shared_domain(right.keys[class]);
                let domains: f64 = self
                    .shared_classes(left.set & !graph.attached, right.set & !graph.attached)
                    .map(domain)
                    .product();
                let crosses = |leaves: Set| leaves & left.set != 0 && leaves & right.set != 0;
                let composites =
                    graph.composites.iter().filter(|composite| crosses(composite.leaves));
                right.rows * graph.correction(left.set, right.set)
                    / (domains / composites.map(|composite| composite.factor).fold(1.0, f64::max))
                        .max(1.0)
            },
            |join| join.fanout,
        );
        (left.rows * fanout * conditions).clamp(1.0, 1e30)
    }

    pub fn shared_classes(&self, a: Set, b: Set) -> impl Iterator<Item = usize> {
        self.graph
            .classes
            .iter()
            .positions(move |class| class.leaves & a != 0 && class.leaves & b != 0)
    }

    /// Gives `add` each term of a join's cost, but for those of its build side.
    fn price(&self, joined: usize, inputs: [usize; 2], mut add: impl FnMut(Term)) {
        if let Some(indexed) = self.price_by_index(joined, inputs) {
            let mut hashed = 0.0;
            self.price_by_hashing(joined, inputs, |term| hashed += term.cost);
            if indexed.cost < hashed {
                return add(indexed);
            }
        }
        self.price_by_hashing(joined, inputs, add)
    }

    fn price_by_hashing(&self, joined: usize, inputs: [usize; 2], mut add: impl FnMut(Term)) {
        let graph = self.graph;
        let (joined, [probe, build]) = (&self[joined], inputs.map(|input| &self[input]));
        let (of_probe, of_build) = (graph.attachment(probe.set), graph.attachment(build.set));
        let attachment = of_probe.or(of_build);
        let keeps_probe_rows = of_build.is_some_and(|join| join.kind != JoinKind::Semi)
            || of_probe.is_some_and(|join| join.kind == JoinKind::Full);
        let visible =
            |side: &Entry| if attachment.is_some() { side.set } else { side.set & !graph.attached };

        let mut filters = SmallVec::<[RuntimeFilter; 4]>::new();
        let mut is_hashed = attachment.is_some_and(|join| join.is_hashed);
        let [mut clustering, mut build_clustering] = [0.0_f64; 2];
        for index in self.shared_classes(visible(probe), visible(build)) {
            let (class, wanted, offered) =
                (&graph.classes[index], probe.keys[index], build.keys[index]);
            is_hashed = true;
            if build.rows > cost::CACHED_ROWS {
                clustering = clustering.max(class.clustering_in(probe.spine));
                build_clustering = build_clustering.max(class.clustering_in(build.spine));
            }
            let share = offered.count / wanted.shared_domain(offered);
            let targets = class.filterable & probe.set;
            if share < cost::USELESS_FILTER
                && targets != 0
                && !keeps_probe_rows
                && graph.has_runtime_filters
            {
                let share = share + cost::FILTER_LEAK * (1.0 - share);
                let is_nearly_unique = build.rows < 2.0 * offered.count;
                filters.push(RuntimeFilter {
                    targets,
                    share,
                    sources: if is_nearly_unique { build.set } else { 0 },
                });
            }
        }
        let filtered = |mut term: Term| {
            let reached = term.leaves;
            for filter in filters.iter().filter(|filter| filter.targets & reached != 0) {
                term =
                    Term { cost: term.cost * filter.share, leaves: term.leaves | filter.sources };
            }
            term
        };
        probe.terms.iter().for_each(|&term| add(filtered(term)));
        for leaf in filters.iter().flat_map(|filter| members(filter.targets)) {
            add(Term { cost: graph.leaves[leaf].rows * cost::FILTER_TEST, leaves: single(leaf) });
        }

        let noise = cost::noise(self.seed, (probe.set, build.set));
        let matching =
            if is_hashed || graph.conditions_between(probe.set, build.set).any(|c| c.is_key) {
                cost::probe(probe.rows, build.rows, clustering)
            } else {
                probe.rows * build.rows * cost::PAIR
            };
        let left_rows = if of_probe.is_some() { build.rows } else { probe.rows };
        let pairs = attachment
            .map_or(joined.rows, |join| joined.rows.max(left_rows * join.matches.min(4.0)));
        add(Term {
            cost: noise * cost::build(build.rows, build.width, build_clustering),
            leaves: build.set,
        });
        if of_probe.is_some() && self.seed.is_none() {
            add(Term { cost: cost::BUILD_LEFT, leaves: 0 });
        }
        add(filtered(Term { cost: noise * matching, leaves: probe.set }));
        add(Term {
            cost: noise * cost::emit(pairs, probe.width, build.width, build.rows, clustering),
            leaves: joined.set,
        });
    }
}

impl std::ops::Index<usize> for Table<'_> {
    type Output = Entry;

    fn index(&self, position: usize) -> &Entry {
        &self.entries[position]
    }
}
