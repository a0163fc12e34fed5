//! The hypergraph of a tree of joins, with the estimates that ordering it needs.

use super::flatten::Flattened;
use super::stars::SampledJoins;
use super::{Set, is_subset, members, single};
use crate::estimate::Distinct;
use crate::prelude::*;
use crate::search::{CandidateId, Search, cost};

pub struct Graph {
    pub leaves: Vec<Leaf>,
    pub classes: Vec<Class>,
    pub conditions: Vec<Condition>,
    pub composites: Vec<Composite>,
    pub sampled: Vec<SampledJoins>,
    /// Edges with several leaves on one side. Each is here in both directions.
    pub hyperedges: Vec<(Set, Set)>,
    /// The leaves that have an [`Attachment`].
    pub attached: Set,
    pub may_swap_sides: bool,
    pub has_runtime_filters: bool,
    pub may_look_up: bool,
    pub may_merge: bool,
}

pub struct Leaf {
    pub plan: CandidateId,
    pub rel: RelId,
    /// The columns that predicates can read of it: for the right side of a mark join, the marker.
    pub columns: ColumnSet,
    pub rows: f64,
    /// The cost that run-time filters can save.
    pub reducible: f64,
    /// Set if it is a scan that an index on a join's key could replace.
    pub table: Option<IndexedTable>,
    pub width: f64,
    pub neighbours: Set,
    pub attachment: Option<Attachment>,
}

#[derive(Clone, Copy)]
pub struct IndexedTable {
    /// Before the scan's predicates.
    pub rows: f64,
    /// The cost of passing over them all, which a lookup saves.
    pub floor: f64,
}

/// The join that is not inner, and has a leaf as its right side.
pub struct Attachment {
    pub kind: JoinKind,
    pub on: Vec<ScalarId>,
    /// The leaves that its left side must hold.
    pub requires: Set,
    /// The rows that it returns, and the matches that it finds, for each left row.
    pub fanout: f64,
    pub matches: f64,
    pub is_hashed: bool,
}

/// Expressions, each of one leaf, that the predicates make equal. Any two of them can be joined.
///
/// The key of an attached leaf is listed too, since it sends and takes run-time filters like the
/// others. But it joins only by its attachment.
#[derive(Default)]
pub struct Class {
    pub members: Vec<Member>,
    pub leaves: Set,
    /// The leaves whose member a run-time filter can reach.
    pub filterable: Set,
}

impl Class {
    pub fn member_in(&self, leaf: usize) -> Option<&Member> {
        self.members.iter().find(|member| member.leaf == leaf)
    }

    pub fn clustering_in(&self, leaf: usize) -> f64 {
        self.member_in(leaf).map_or(0.0, |member| member.clustering)
    }
}

impl Leaf {
    /// The part of its cost that depends on the plan around it.
    pub fn avoidable(&self) -> f64 {
        self.reducible + self.table.map_or(0.0, |table| table.floor)
    }
}

pub struct Member {
    pub leaf: usize,
    pub value: ScalarId,
    is_safe: bool,
    pub distinct: Distinct,
    clustering: f64,
    /// If an index is sorted by it, how many of the leaf's columns that index lacks.
    pub fetched_by_index: Option<usize>,
}

/// Any other predicate. It applies as soon as its leaves are joined.
pub struct Condition {
    pub predicate: ScalarId,
    pub requires: Set,
    pub selectivity: f64,
    pub is_key: bool,
}

/// Two leaves that share several classes. The parts of a composite key are not independent, so many
/// more pairs match than each class alone suggests.
pub struct Composite {
    pub leaves: Set,
    pub factor: f64,
}

impl Graph {
    pub fn new(search: &mut Search, root: RelId) -> Graph {
        let flattened = Flattened::new(search.memo, root);
        let mut leaves = Vec::new();
        for flat in &flattened.leaves {
            let plan = search.best(flat.rel);
            let columns = match flat.attached_by {
                Some((join, _)) => search
                    .memo
                    .output(join)
                    .minus(search.memo.output(search.memo[join].inputs()[0])),
                None => search.memo.output(flat.rel).clone(),
            };
            let (rows, width) = (search.memo.rows(flat.rel), search.width(flat.rel));
            let reducible = search[plan].cost - search[plan].floor;
            leaves.push(Leaf {
                plan,
                rel: flat.rel,
                columns,
                rows,
                reducible,
                table: None,
                width,
                neighbours: 0,
                attachment: None,
            });
        }
        let memo = &*search.memo;
        let (classes, conditions, composites, hyperedges) = Default::default();
        let attached =
            flattened.leaves.iter().positions(|flat| flat.attached_by.is_some()).map(single).sum();
        let may_swap_sides = memo.allows("build_side_probe_side");
        let has_runtime_filters = memo.allows("join_filter_pushdown");
        let mut graph = Graph {
            leaves,
            classes,
            conditions,
            composites,
            sampled: Vec::new(),
            hyperedges,
            attached,
            may_swap_sides,
            has_runtime_filters,
            may_look_up: has_runtime_filters && memo.allows("lookup_join"),
            may_merge: memo.allows("merge_join"),
        };
        for &(predicate, scope) in &flattened.predicates {
            graph.add_predicate(memo, &flattened, predicate, scope);
        }
        graph.connect_classes(memo);
        graph.sampled = graph.sample_joins(memo);
        for (leaf, flat) in flattened.leaves.iter().enumerate() {
            if let Some((join, scope)) = flat.attached_by {
                graph.attach(memo, leaf, join, scope);
            }
        }
        graph.trace_keys(search);
        graph
    }

    /// Finds out which members are clustered or indexed, and what a run-time filter on each would save.
    fn trace_keys(&mut self, search: &Search) {
        let has_large_build =
            self.leaves.iter().filter(|leaf| leaf.rows > cost::CACHED_ROWS).count() > 1;
        for class in &mut self.classes {
            for member in &mut class.members {
                let Some(column) =
                    search.memo.scalars.as_column(search.memo.without_widening(member.value))
                else {
                    continue;
                };
                let leaf = &mut self.leaves[member.leaf];
                let savable = search.savable(leaf.plan, column);
                if savable > 0.0 {
                    class.filterable |= single(member.leaf);
                    leaf.reducible = leaf.reducible.min(savable);
                }
                if search.memo.is_column(member.value, column) {
                    member.fetched_by_index = search.fetched_by_index_on(leaf.plan, column);
                }
                if member.fetched_by_index.is_some() {
                    let rows = search.memo.rows(search.scanned(leaf.plan));
                    leaf.table = Some(IndexedTable { rows, floor: search[leaf.plan].floor });
                }
                if has_large_build {
                    member.clustering = search.clustering(leaf.plan, column);
                }
            }
        }
    }

    pub fn all(&self) -> Set {
        Set::MAX >> (Set::BITS as usize - self.leaves.len())
    }

    /// The attachment of `set`, if that is an attached leaf alone.
    #[inline]
    pub fn attachment(&self, set: Set) -> Option<&Attachment> {
        let is_attached_leaf = set & self.attached != 0 && set.is_power_of_two();
        is_attached_leaf.then(|| self.leaves[set.trailing_zeros() as usize].attachment.as_ref())?
    }

    /// The conditions that apply when `a` and `b` are joined.
    pub fn conditions_between(&self, a: Set, b: Set) -> impl Iterator<Item = &Condition> {
        let has_applied =
            move |requires: Set, side: Set| is_subset(requires, side) && !side.is_power_of_two();
        self.conditions.iter().filter(move |Condition { requires, .. }| {
            is_subset(*requires, a | b) && !has_applied(*requires, a) && !has_applied(*requires, b)
        })
    }

    /// The equalities that make each class one across two sides. They prefer the side's `spine`,
    /// whose columns need not be copied through a hash table.
    pub fn equalities_between(
        &self,
        sides: [Set; 2],
        spines: [usize; 2],
    ) -> Vec<(ScalarId, ScalarId)> {
        let mut equalities = Vec::new();
        for class in &self.classes {
            let [a, b] = [0, 1].map(|side| {
                let leaves = sides[side] & !self.attached;
                let within =
                    class.members.iter().filter(|member| single(member.leaf) & leaves != 0);
                let mut within = within
                    .sorted_by_key(|member| (!member.is_safe, member.leaf != spines[side]))
                    .collect_vec();
                // Members in several leaves have been made equal already.
                if !(leaves & class.leaves).is_power_of_two() {
                    within.truncate(1);
                }
                within
            });
            if let ([first_a, rest_a @ ..], [first_b, ..]) = (&a[..], &b[..]) {
                equalities.extend(b.iter().map(|member| (first_a.value, member.value)));
                equalities.extend(rest_a.iter().map(|member| (member.value, first_b.value)));
            }
        }
        equalities
    }

    fn leaves_read(&self, memo: &Memo, scalar: ScalarId) -> Set {
        let columns = memo.scalars.columns(scalar);
        self.leaves.iter().positions(|leaf| leaf.columns.intersects(columns)).map(single).sum()
    }

    /// Whether `scalar` can be evaluated on any combination of the leaves' rows.
    fn is_safe(&self, memo: &Memo, scalar: ScalarId) -> bool {
        memo.is_safe(scalar)
            || memo.is_safe_over(scalar, &self.relations(self.leaves_read(memo, scalar)))
    }

    fn relations(&self, leaves: Set) -> Vec<RelId> {
        members(leaves).map(|leaf| self.leaves[leaf].rel).collect()
    }

    /// The leaves that must be joined before `key`, which was written above `scope`, is computed. If it
    /// can fail, those include all that its own leaves had been joined to. They may be its guard, and
    /// a row that fails pairs with every row of the other side.
    fn needed_by_key(&self, memo: &Memo, flattened: &Flattened, key: ScalarId, scope: Set) -> Set {
        let mut needed = self.leaves_read(memo, key);
        if self.is_safe(memo, key) {
            return needed;
        }
        let is_earlier = |leaves: Set| leaves != scope && is_subset(leaves, scope);
        let inner = flattened.predicates.iter().filter(|(_, above)| is_earlier(*above));
        let mut links =
            inner.map(|&(predicate, _)| self.leaves_read(memo, predicate)).collect_vec();
        let attached = flattened
            .leaves
            .iter()
            .enumerate()
            .filter_map(|(at, leaf)| Some(leaf.attached_by?.1 | single(at)));
        links.extend(attached.filter(|&leaves| is_subset(leaves, scope)));
        while let Some(link) =
            links.iter().find(|&&link| link & needed != 0 && !is_subset(link, needed))
        {
            needed |= link;
        }
        needed
    }

    fn add_predicate(
        &mut self,
        memo: &Memo,
        flattened: &Flattened,
        predicate: ScalarId,
        scope: Set,
    ) {
        let read = self.leaves_read(memo, predicate);
        let (mut a, mut b, mut is_key) = (0, 0, false);
        if let Scalar::Compare(comparison, left, right) = memo[predicate] {
            [a, b] = [left, right].map(|side| self.needed_by_key(memo, flattened, side, scope));
            is_key = memo.may_be_join_key(predicate) && a & b == 0;
            if is_key && !self.is_safe(memo, predicate) {
                // The join passes the rows that fail, and they are judged where the key was written.
                let (requires, selectivity, is_key) = (scope, 1.0, false);
                self.conditions.push(Condition { predicate, requires, selectivity, is_key });
            }
            if is_key
                && comparison == Comparison::Eq
                && (a | b).count_ones() == 2
                && read & self.attached == 0
            {
                let class = self.class_of(memo, a, left);
                let other = self.class_of(memo, b, right);
                return self.merge_classes(class, other);
            }
        }
        // A predicate that can fail waits for every join that it was written above.
        let must_wait = !is_key && (read == 0 || !self.is_safe(memo, predicate));
        let requires = if must_wait { scope } else { read | a | b };
        let selectivity = memo.selectivity(predicate, &self.relations(read));
        self.conditions.push(Condition { predicate, requires, selectivity, is_key });
        if a == 0 || b == 0 || a & b != 0 {
            a = read & read.wrapping_neg();
            b = read & !a;
        }
        if b != 0 && a | b == requires {
            self.add_edge(a, b);
        }
    }

    fn add_edge(&mut self, a: Set, b: Set) {
        if a.is_power_of_two() && b.is_power_of_two() {
            self.leaves[a.trailing_zeros() as usize].neighbours |= b;
            self.leaves[b.trailing_zeros() as usize].neighbours |= a;
        } else {
            self.hyperedges.extend([(a, b), (b, a)]);
        }
    }

    /// The class that has `value`, which reads only `leaf`. It is new if need be.
    fn class_of(&mut self, memo: &Memo, leaf: Set, value: ScalarId) -> usize {
        let has_value = |class: &Class| class.members.iter().any(|member| member.value == value);
        self.classes.iter().position(has_value).unwrap_or_else(|| {
            self.classes.push(Class::default());
            self.add_member(memo, self.classes.len() - 1, leaf.trailing_zeros() as usize, value);
            self.classes.len() - 1
        })
    }

    fn add_member(&mut self, memo: &Memo, class: usize, leaf: usize, value: ScalarId) {
        let distinct = memo.distinct_of(self.leaves[leaf].rel, &[value]);
        self.classes[class].leaves |= single(leaf);
        let (is_safe, clustering, fetched_by_index) = (self.is_safe(memo, value), 0.0, None);
        self.classes[class].members.push(Member {
            leaf,
            value,
            is_safe,
            distinct,
            clustering,
            fetched_by_index,
        });
    }

    fn merge_classes(&mut self, a: usize, b: usize) {
        if a != b {
            let (merged, kept) = (self.classes.remove(a.max(b)), &mut self.classes[a.min(b)]);
            kept.members.extend(merged.members);
            kept.leaves |= merged.leaves;
        }
    }

    fn connect_classes(&mut self, memo: &Memo) {
        let mut shared_twice = vec![0; self.leaves.len()];
        let mut shared = shared_twice.clone();
        for class in &self.classes {
            for leaf in members(class.leaves) {
                let others = class.leaves & !single(leaf);
                shared_twice[leaf] |= shared[leaf] & others;
                shared[leaf] |= others;
                self.leaves[leaf].neighbours |= others;
            }
        }
        for (a, others) in shared_twice.into_iter().enumerate() {
            for b in members(others).filter(|&b| b > a) {
                let member = |class: &'_ Class, leaf| {
                    class.members.iter().position(|member| member.leaf == leaf)
                };
                let pairs = self.classes.iter().filter_map(|class| {
                    Some((&class.members[member(class, a)?], &class.members[member(class, b)?]))
                });
                let apart: f64 =
                    pairs.clone().map(|(a, b)| a.distinct.shared_domain(b.distinct)).product();
                let (of_a, of_b): (Vec<_>, Vec<_>) = pairs.map(|(a, b)| (a.value, b.value)).unzip();
                let jointly = memo
                    .distinct_of(self.leaves[a].rel, &of_a)
                    .shared_domain(memo.distinct_of(self.leaves[b].rel, &of_b));
                self.composites.push(Composite {
                    leaves: single(a) | single(b),
                    factor: (apart / jointly).max(1.0),
                });
            }
        }
    }

    fn attach(&mut self, memo: &Memo, leaf: usize, join: RelId, scope: Set) {
        let Rel::Join { kind, left, right, ref on } = memo[join] else { return };
        let (mut requires, mut is_hashed, mut can_fail) = (0, false, kind == JoinKind::Single);
        for predicate in memo.with_test(kind, on) {
            requires |= self.leaves_read(memo, predicate) & scope;
            let Some((outer, comparison @ (Comparison::Eq | Comparison::Same), inner)) =
                memo.as_join_comparison(predicate, left, right)
            else {
                can_fail |= !memo.is_safe(predicate);
                continue;
            };
            is_hashed = true;
            can_fail |= !self.is_safe(memo, outer);
            let source = self.leaves_read(memo, outer);
            if comparison == Comparison::Eq && source.is_power_of_two() && on.contains(&predicate) {
                let class = self.class_of(memo, source, outer);
                self.add_member(memo, class, leaf, inner);
            }
        }
        if requires == 0 || can_fail {
            requires = scope;
        }
        let matches = memo.matches(left, right, on);
        let (on, fanout) = (on.clone(), matches.fanout(kind));
        self.leaves[leaf].attachment =
            Some(Attachment { kind, on, requires, fanout, matches: matches.per_row, is_hashed });
        self.add_edge(requires, single(leaf));
    }
}
