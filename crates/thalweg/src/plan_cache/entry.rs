//! One kept plan. It keeps no table alive.

use std::sync::{Arc, Weak};

use thalweg_exec::SourceTable;
use thalweg_opt::Optimized;
use thalweg_plan::physical::Plan;
use thalweg_plan::{Query, ScalarId, Scalars, Table, Value};

use super::template::{Template, ids};
use crate::statistics::is_lasting;

pub struct Entry {
    /// Without its tables, as is `plan`.
    pub query: Query,
    pub versions: Vec<Version>,
    pub passes: Vec<&'static str>,
    plan: Plan,
    /// Those of the query, and the indexes that the plan reads.
    tables: Vec<Weak<dyn Table>>,
    /// Set if the plan has parameters.
    template: Option<Template>,
}

/// One version of a table's rows, with all that is proved of them, and of its statistics.
pub struct Version {
    table: Weak<dyn Table>,
    statistics: u64,
}

/// The versions that a query reads, unless its plan is not to be kept.
pub fn pin(query: &Query) -> Option<Vec<Version>> {
    let version = |table: &Arc<dyn Table>| {
        let own = SourceTable::of(&**table).filter(|own| !own.source().is_remote())?;
        let statistics = own.history().generation();
        is_lasting(table).then(|| Version { table: Arc::downgrade(table), statistics })
    };
    // A program's own function is folded into the plan, but need not answer alike next time.
    if query.ir.scalars.has_custom_calls() {
        return None;
    }
    query.ir.tables.iter().map(version).collect()
}

impl PartialEq for Version {
    fn eq(&self, other: &Version) -> bool {
        self.table.ptr_eq(&other.table) && self.statistics == other.statistics
    }
}

impl Entry {
    pub fn new(
        mut query: Query,
        versions: Vec<Version>,
        optimized: &Optimized,
        general: Option<(Plan, Template)>,
    ) -> Entry {
        let (plan, template) = general.unzip();
        let mut plan = plan.unwrap_or_else(|| optimized.plan.clone());
        query.ir.tables.clear();
        let tables = plan.tables.drain(..).map(|table| Arc::downgrade(&table)).collect();
        let passes = optimized.times.iter().map(|(name, _)| *name).collect();
        Entry { query, versions, passes, plan, tables, template }
    }

    /// The literals that the plan does not depend on.
    pub fn varying(&self) -> &[ScalarId] {
        self.template.as_ref().map_or(&[], |template| &template.varying)
    }

    /// The plan for `query`, which is this entry's but for the `differing` literals.
    pub fn plan_for(&self, query: &Query, differing: &[ScalarId]) -> Option<Plan> {
        if !differing.iter().all(|literal| self.varying().binary_search(literal).is_ok()) {
            return None;
        }
        let tables = self.tables.iter().map(Weak::upgrade).collect::<Option<_>>()?;
        let plan = Plan { tables, ..self.plan.clone() };
        match &self.template {
            Some(template) => template.fill(plan, &query.ir.scalars),
            None => Some(plan),
        }
    }

    /// Whether a query can still have its versions.
    pub fn is_current(&self) -> bool {
        self.versions.iter().all(|version| {
            let table = version.table.upgrade();
            let own = table.as_deref().and_then(SourceTable::of);
            own.is_some_and(|own| own.history().generation() == version.statistics)
        })
    }

    pub fn byte_size(&self) -> usize {
        /// Generous, to cover the lists and names that each holds.
        const BYTES_PER_ITEM: usize = 256;
        let of_scalars = |scalars: &Scalars| {
            let literals = ids(scalars).filter_map(|id| scalars.as_literal(id));
            (scalars.count() + scalars.column_count()) * BYTES_PER_ITEM
                + literals.map(value_bytes).sum::<usize>()
        };
        let operators = self.query.ir.relation_count() + self.plan.nodes.len();
        of_scalars(&self.query.ir.scalars)
            + of_scalars(&self.plan.scalars)
            + 2 * operators * BYTES_PER_ITEM
    }
}

fn value_bytes(value: &Value) -> usize {
    match value {
        Value::Bytes(bytes) => bytes.len(),
        Value::List(values) | Value::Struct(values) => {
            size_of_val(&**values) + values.iter().map(value_bytes).sum::<usize>()
        }
        _ => 0,
    }
}
