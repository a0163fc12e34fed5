//! Copies of a relation under new column ids, for using it in a second place.

use crate::prelude::*;

impl Memo<'_> {
    /// A copy of `rel`. The columns that it makes take their ids from `names`, to which those that
    /// are missing are added. Its outer columns stay as they are.
    pub fn copy(&mut self, rel: RelId, names: &mut Map<ColumnId, ColumnId>) -> RelId {
        self.copy_within(rel, names, &mut Map::default())
    }

    /// Starts a CTE whose columns are copies of all those of `rel`, in order of id. A scan of it can
    /// then take the place of `rel`, and its ids.
    pub fn share_copy(&mut self, rel: RelId) -> CteId {
        let mut names = Map::default();
        let definition = self.copy(rel, &mut names);
        self.share(definition, &self.output(rel).iter().map(|column| names[&column]).collect_vec())
    }

    /// The columns that `rel` returns and does not receive.
    pub fn made_by(&self, rel: RelId) -> ColumnSet {
        self[rel]
            .inputs()
            .into_iter()
            .fold(self.output(rel).clone(), |made, input| made.minus(self.output(input)))
    }

    fn copy_within(
        &mut self,
        rel: RelId,
        names: &mut Map<ColumnId, ColumnId>,
        ctes: &mut Map<CteId, CteId>,
    ) -> RelId {
        let mut node = self[rel].clone();
        let mut own_cte = match &node {
            Rel::With { cte, columns, .. } => Some((*cte, columns.clone(), false)),
            Rel::Recursive { cte, initial, .. } => Some((*cte, initial.1.clone(), true)),
            _ => None,
        };
        node.replace_inputs(|input| {
            let copy = with_stack(|| self.copy_within(input, names, ctes));
            if let Some((cte, columns, is_recursive)) = own_cte.take() {
                let new = self.new_cte();
                let columns = columns.iter().map(|column| names[column]).collect_vec();
                self.define(new, copy, &columns, is_recursive);
                ctes.insert(cte, new);
            }
            copy
        });
        for column in self.output(rel).clone().iter() {
            names.entry(column).or_insert_with(|| self.scalars.copy_column(column));
        }
        let mut rename = |column| names.get(&column).copied().unwrap_or(column);
        node.replace_columns(&mut rename);
        node.replace_scalars(|scalar| self.rename(scalar, rename));
        if let Rel::With { cte, .. }
        | Rel::Recursive { cte, .. }
        | Rel::Scan { source: ScanSource::Cte(cte), .. } = &mut node
        {
            *cte = ctes.get(cte).copied().unwrap_or(*cte);
        }
        self.build(node)
    }
}
