//! Takes a tree of joins apart into leaves and predicates.
//!
//! The conflict rules of CD-C (Moerkotte, Fender and Eich, 2013) say which reorderings keep a result.
//! For our kinds of join they come down to two. Nothing moves into or out of the right side of a
//! join that is not inner, so that side is one leaf, *attached* to the rest. And such a join commutes
//! with every join of its left side, so it may come at any time after the leaves that its condition
//! reads. The one exception, the associativity of two left joins, is an exploration rule.

use super::{Set, single};
use crate::prelude::*;

#[derive(Default)]
pub struct Flattened {
    pub leaves: Vec<FlatLeaf>,
    /// Those of filters and inner joins, each with the leaves that it was written above.
    pub predicates: Vec<(ScalarId, Set)>,
}

pub struct FlatLeaf {
    pub rel: RelId,
    /// The join that has this leaf as its right side, unless that is inner, and its left leaves.
    pub attached_by: Option<(RelId, Set)>,
}

impl Flattened {
    pub fn new(memo: &Memo, root: RelId) -> Flattened {
        let mut flattened = Flattened::default();
        let room = if memo.allows("join_order") { Set::BITS as usize } else { 2 };
        flattened.take_apart(memo, root, room);
        flattened
    }

    /// Adds the leaves of `rel`, at most `room` of them, and returns them.
    fn add(&mut self, memo: &Memo, rel: RelId, room: usize) -> Set {
        if is_reorderable(memo, rel) && room >= 2 {
            with_stack(|| self.take_apart(memo, rel, room))
        } else {
            self.leaf(rel, None)
        }
    }

    fn take_apart(&mut self, memo: &Memo, rel: RelId, room: usize) -> Set {
        let (leaves, predicates) = match &memo[rel] {
            Rel::Filter { input, predicates } => (self.add(memo, *input, room), &predicates[..]),
            Rel::Join { kind, left, right, on } => {
                let room = if is_reorderable(memo, rel) { room } else { 2 };
                let left = self.add(memo, *left, room - 1);
                match kind {
                    JoinKind::Inner => {
                        (left | self.add(memo, *right, room - left.count_ones() as usize), &on[..])
                    }
                    _ => (left | self.leaf(*right, Some((rel, left))), &[][..]),
                }
            }
            _ => (self.leaf(rel, None), &[][..]),
        };
        self.predicates.extend(predicates.iter().map(|&predicate| (predicate, leaves)));
        leaves
    }

    fn leaf(&mut self, rel: RelId, attached_by: Option<(RelId, Set)>) -> Set {
        self.leaves.push(FlatLeaf { rel, attached_by });
        single(self.leaves.len() - 1)
    }
}

/// Whether `rel` is a join, or a filter over one, that can trade places with other joins. A volatile
/// predicate must see exactly the rows that it was written for.
pub fn is_reorderable(memo: &Memo, rel: RelId) -> bool {
    match &memo[rel] {
        node if memo.any_volatile(&node.scalars()) => false,
        Rel::Filter { input, .. } => {
            matches!(memo[*input], Rel::Join { .. }) && is_reorderable(memo, *input)
        }
        node => matches!(node, Rel::Join { kind, .. } if *kind != JoinKind::Full),
    }
}
