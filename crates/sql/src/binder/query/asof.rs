//! ASOF joins, which pair a left row with the nearest right row that matches it.

use foldhash::HashMap;
use itertools::Itertools;
use thalweg_plan::{
    self as plan, ColumnId, Comparison, CteId, Rel, RelId, Result, Scalar, ScalarId, bail,
};

use crate::ast::JoinKind;
use crate::binder::scope::Scope;
use crate::binder::{Binder, unsupported};

impl Binder<'_> {
    /// `scope` has the columns of both sides, and is updated if the join returns others for them.
    pub(super) fn asof_join(
        &mut self,
        kind: JoinKind,
        [left, right]: [RelId; 2],
        on: Vec<ScalarId>,
        scope: &mut Scope,
    ) -> Result<RelId> {
        let outer = matches!(kind, JoinKind::Left | JoinKind::Full);
        if matches!(kind, JoinKind::Inner | JoinKind::Left) {
            return self.nearest_pairs(left, right, on, outer);
        }
        if on.iter().any(|&conjunct| self.ir.scalars.has_subquery(conjunct)) {
            return Err(unsupported("a subquery in the condition of a RIGHT or FULL ASOF join"));
        }
        // To keep the right rows that are nearest to none, join all of them to the pairs by number.
        let (definition, number) = self.with_ordinality(right);
        let (cte, columns) =
            (self.ir.new_cte(), self.ir.output_columns(definition).iter().collect_vec());
        let [(matched, matched_copy), (all, all_copy)] =
            [(); 2].map(|()| self.copy_of(cte, &columns));
        let mut copies =
            matched_copy.iter().map(|(&old, &new)| (self.read(old), self.read(new))).collect();
        let on = on.into_iter().map(|conjunct| self.substitute(conjunct, &mut copies)).collect();
        let pairs = self.nearest_pairs(left, matched, on, outer)?;
        let [a, b] = [&all_copy, &matched_copy].map(|copy| self.read(copy[&number]));
        let on = vec![self.compare(Comparison::Eq, a, b)?];
        let body = self.join(
            if outer { plan::JoinKind::Full } else { plan::JoinKind::Left },
            all,
            pairs,
            on,
        );
        scope
            .columns
            .iter_mut()
            .for_each(|column| column.id = *all_copy.get(&column.id).unwrap_or(&column.id));
        Ok(self.ir.add(Rel::With { cte, definition, columns, materialized: Some(true), body }))
    }

    /// A scan of the CTE, and its column for each of the definition's.
    fn copy_of(
        &mut self,
        cte: CteId,
        columns: &[ColumnId],
    ) -> (RelId, HashMap<ColumnId, ColumnId>) {
        let copies =
            columns.iter().map(|&column| self.ir.scalars.copy_column(column)).collect_vec();
        (self.scan_cte_as(cte, &copies), columns.iter().copied().zip(copies).collect())
    }

    fn nearest_pairs(
        &mut self,
        left: RelId,
        right: RelId,
        mut on: Vec<ScalarId>,
        outer: bool,
    ) -> Result<RelId> {
        let reads = |scalar, side| self.reads_any(scalar, self.ir.output_columns(side));
        let faces = |a, b| reads(a, left) && !reads(a, right) && reads(b, right) && !reads(b, left);
        let inequality = |(position, &conjunct): (usize, &ScalarId)| {
            use Comparison::*;
            match self.ir.scalars[conjunct] {
                Scalar::Compare(Eq | NotEq | Same | Distinct, ..) => None,
                Scalar::Compare(op, a, b) if faces(a, b) => Some((position, op, a, b)),
                Scalar::Compare(op, a, b) if faces(b, a) => Some((position, op.flipped(), b, a)),
                _ => None,
            }
        };
        let Ok((position, op, a, b)) = on.iter().enumerate().filter_map(inequality).exactly_one()
        else {
            bail!(Binder, "an ASOF join needs exactly one inequality between its two sides");
        };
        on.remove(position);
        let nearest = self.ir.scalars.compare(op, a, b);
        Ok(self.ir.add(Rel::AsOfJoin { left, right, on, nearest, outer }))
    }
}
