//! The distinct outer values that the right side of a lateral join runs for.

use super::Unnested;
use crate::prelude::*;

pub struct Domain {
    left: RelId,
    /// The smallest part of `left` that has exactly its outer values.
    origin: RelId,
    /// Pairs of an outer column and the column of `left` that holds its values.
    sources: Vec<(ColumnId, ColumnId)>,
    /// For outer columns in which equal values can differ, like 0.0 and -0.0, a further one with their
    /// text. It keeps such values apart.
    spellings: Vec<(ColumnId, ColumnId)>,
    /// Whether the right side must see no value that the left side lacks.
    is_exact: bool,
    /// The origin as a CTE, if the domain is needed and it is costly. Both the join and the domain then
    /// scan it, so they see the same rows even if it is volatile.
    shared: Option<CteId>,
}

impl Domain {
    /// Adds to `left` the spelling of each outer column that needs one.
    pub fn new(memo: &mut Memo, left: &mut Unnested, is_exact: bool) -> Domain {
        let mut spellings = Vec::new();
        for (outer, source) in left.bound.clone() {
            if !memo.scalars[source].ty.equal_means_identical() {
                let value = memo.scalars.column(source);
                let text = memo.convert(value, &DataType::Varchar);
                let (rel, spelling) = memo.with_column(left.rel, text);
                left.rel = rel;
                left.bound.push((spelling, spelling));
                spellings.push((outer, spelling));
            }
        }
        let origin = origin_of(memo, left.rel, &left.stand_ins());
        Domain {
            left: left.rel,
            origin,
            sources: left.bound.clone(),
            spellings,
            is_exact,
            shared: None,
        }
    }

    /// `outer`, and the columns that come with it: its spellings, or in an exact domain all the others.
    /// An operator that kept fewer would return a row once for each value of the rest.
    pub fn complete(&self, outer: &ColumnSet) -> ColumnSet {
        let all = columns_of(&self.sources);
        if self.is_exact && outer.intersects(&all) {
            return outer.union(&all);
        }
        outer
            .iter()
            .chain(outer.iter().filter_map(|column| lookup(&self.spellings, column).copied()))
            .collect()
    }

    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// The left input for the join. Call it once the right side is done.
    pub fn left(&self, memo: &mut Memo) -> RelId {
        let Some(cte) = self.shared else { return self.left };
        let scan = memo.scan_cte(cte, &memo.output(self.origin).iter().collect_vec());
        memo.replace(self.left, &[(self.origin, scan)])
    }

    /// `joined` under the CTE that it scans, if there is one.
    pub fn close(&self, memo: &mut Memo, joined: RelId) -> RelId {
        self.shared.map_or(joined, |cte| memo.with(cte, None, joined))
    }

    /// The distinct values of the `outer` columns.
    pub fn values(&mut self, memo: &mut Memo, outer: &ColumnSet) -> Unnested {
        let mut names = Map::default();
        let rel = if memo.is_cheap_to_repeat(self.origin) {
            memo.copy(self.origin, &mut names)
        } else {
            let cte = *self.shared.get_or_insert_with(|| memo.share_copy(self.origin));
            let columns = memo.output(self.origin).iter().collect_vec();
            let copies = memo.copy_columns(&columns);
            names.extend(columns.into_iter().zip(copies.iter().copied()));
            memo.scan_cte(cte, &copies)
        };
        let wanted = self.sources.iter().filter(|(column, _)| outer.contains(*column));
        let values = Unnested {
            rel,
            bound: wanted.map(|(outer, source)| (*outer, names[source])).collect(),
        };
        Unnested { rel: memo.deduplicate(values.rel, &values.stand_ins()), ..values }
    }

    /// `input` with a column for each outer column among `read`. If the caller goes on to filter by
    /// `predicates`, their equalities can supply such columns.
    pub fn bind(
        &mut self,
        memo: &mut Memo,
        mut input: Unnested,
        read: &ColumnSet,
        predicates: &[ScalarId],
    ) -> Unnested {
        let all = columns_of(&self.sources);
        let mut missing = self.complete(read).intersection(&all).minus(&input.outer());
        for &predicate in predicates.iter().filter(|_| !self.is_exact) {
            let Scalar::Compare(Comparison::Eq | Comparison::Same, a, b) = memo[predicate] else {
                continue;
            };
            for (outer, inner) in [(a, b), (b, a)] {
                if let Some(outer) = memo.scalars.as_column(outer)
                    && missing.contains(outer)
                    && memo.is_bound(inner, input.rel)
                    && memo.is_safe(inner)
                    && memo.scalars.ty(inner).equal_means_identical()
                {
                    let (rel, column) = memo.with_column(input.rel, inner);
                    input.rel = rel;
                    input.bound.push((outer, column));
                    missing.remove(outer);
                }
            }
        }
        if missing.is_empty() {
            return input;
        }
        let values =
            self.values(memo, &if self.is_exact { all } else { missing.union(&input.outer()) });
        let on = input.agreement(memo, &values);
        Unnested { rel: memo.join(JoinKind::Inner, input.rel, values.rel, on), ..values }
    }
}

/// Descends past the operators that keep every row, as the joins of earlier subqueries do.
fn origin_of(memo: &Memo, mut rel: RelId, columns: &ColumnSet) -> RelId {
    use JoinKind::*;
    while let Rel::Project { input, .. }
    | Rel::Join { kind: Left | Single | Mark { .. }, left: input, .. } = memo[rel]
        && columns.is_subset(memo.output(input))
    {
        rel = input;
    }
    rel
}
