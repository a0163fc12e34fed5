//! Telling whether two bound queries are the same but for their literals and their tables.

use std::hash::{BuildHasher, Hash, Hasher};

use super::{Ir, Query, Reference, ScalarId};

impl Query {
    /// Equal for two queries that [`differing_literals`](Self::differing_literals) can compare.
    pub fn shape(&self) -> u64 {
        let mut state = foldhash::fast::FixedState::default().build_hasher();
        self.ir.scalars.hash_shape(&mut state);
        self.ir.relations.iter().for_each(|(rel, _)| rel.hash(&mut state));
        self.ir.tables.iter().for_each(|table| table.schema().name.hash(&mut state));
        state.finish()
    }

    /// The literals that have another value in `other`, or `None` if anything else differs. Tables
    /// are not compared.
    pub fn differing_literals(&self, other: &Query) -> Option<Vec<ScalarId>> {
        // No field is left to `..`, so that a new one cannot be overlooked.
        let Query { ir, root, output } = self;
        let Ir { scalars, tables: _, hints, references, relations, cte_count } = ir;
        let foreign_key = |it: &Reference| (it.child, it.columns.clone());
        let is_same = (root, output) == (&other.root, &other.output)
            && (hints, cte_count) == (&other.ir.hints, &other.ir.cte_count)
            && references.iter().map(foreign_key).eq(other.ir.references.iter().map(foreign_key))
            && relations.iter().map(|it| &it.0).eq(other.ir.relations.iter().map(|it| &it.0));
        is_same.then(|| scalars.differing_literals(&other.ir.scalars))?
    }
}
