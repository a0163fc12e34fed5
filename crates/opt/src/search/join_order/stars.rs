//! Has each large table of a graph join its sample to its smaller neighbours.

use super::graph::{Graph, Member};
use super::{Set, members, single};
use crate::estimate::Star;
use crate::prelude::*;

pub struct SampledJoins {
    hub: Set,
    partners: Vec<Set>,
    all_partners: Set,
    star: Star,
}

impl SampledJoins {
    fn correction(&self, set: Set) -> f64 {
        let present = self.partners.iter().positions(|partner| partner & set != 0);
        self.star.correction(present.map(|at| 1 << at).sum())
    }
}

impl Graph {
    /// The stars form a forest, so that no equality is corrected twice.
    pub(super) fn sample_joins(&self, memo: &Memo) -> Vec<SampledJoins> {
        let sizes = members(self.all() & !self.attached)
            .filter_map(|leaf| Some((leaf, memo.scanned_rows(self.leaves[leaf].rel)?)));
        let largest_first =
            sizes.sorted_by(|a, b| b.1.total_cmp(&a.1)).map(|it| it.0).collect_vec();
        let mut trees = (0..self.leaves.len()).map(single).collect_vec();
        let mut stars = Vec::new();
        for (rank, &hub) in largest_first.iter().enumerate() {
            let mut partners = Vec::new();
            for &other in &largest_first[rank + 1..] {
                if trees[hub] & single(other) == 0 && self.keys_between(hub, other).next().is_some()
                {
                    let tree = trees[hub] | trees[other];
                    members(tree).for_each(|leaf| trees[leaf] = tree);
                    partners.push(other);
                }
            }
            stars.extend(self.star(memo, hub, &partners));
        }
        stars
    }

    /// The factor by which samples show the join of two sets of leaves to be larger than their
    /// distinct counts suggest.
    pub fn correction(&self, a: Set, b: Set) -> f64 {
        let correction = |joins: &SampledJoins| {
            let (own, other) = if joins.hub & a != 0 { (a, b) } else { (b, a) };
            match joins.hub & own != 0 && joins.all_partners & other != 0 {
                true => joins.correction(own | other) / joins.correction(own),
                false => 1.0,
            }
        };
        self.sampled.iter().map(correction).product()
    }

    fn star(&self, memo: &Memo, hub: usize, partners: &[usize]) -> Option<SampledJoins> {
        let joined = |&partner: &usize| {
            let keys = self.keys_between(hub, partner).map(|[a, b]| (a.value, b.value));
            (self.leaves[partner].rel, keys.collect())
        };
        partners.first()?;
        let matching =
            memo.matching(self.leaves[hub].rel, &partners.iter().map(joined).collect_vec())?;
        let partners = matching.partners.iter().map(|&at| partners[at]).collect_vec();
        let guess = |&partner: &usize| {
            let domains =
                self.keys_between(hub, partner).map(|[a, b]| a.distinct.shared_domain(b.distinct));
            let pair = single(hub) | single(partner);
            let composite = self.composites.iter().find(|composite| composite.leaves == pair);
            let domain = domains.product::<f64>() / composite.map_or(1.0, |it| it.factor);
            self.leaves[partner].rows / domain.max(1.0)
        };
        let star = Star::new(matching.clone(), partners.iter().map(guess).collect());
        let partners = partners.into_iter().map(single).collect_vec();
        Some(SampledJoins { hub: single(hub), all_partners: partners.iter().sum(), partners, star })
    }

    fn keys_between(&self, a: usize, b: usize) -> impl Iterator<Item = [&Member; 2]> {
        self.classes
            .iter()
            .filter_map(move |class| Some([class.member_in(a)?, class.member_in(b)?]))
    }
}
