//! Plans that were made without knowing some literals, and so are right for any value of them.

use std::mem::discriminant;
use std::sync::Arc;

use thalweg_exec::ConstantEvaluator;
use thalweg_plan::physical::{Node, Operator, Plan, Scan};
use thalweg_plan::{
    Evaluator, Filtered, Query, Scalar, ScalarId, Scalars, ScanSource, Table, Value,
};

use super::Optimize;

/// TUNING: a plan serves values that select up to this many times more or fewer rows.
const TOLERANCE: f64 = 4.0;
/// TUNING: between numbers of rows that are this small, no plan is much better than another.
const FEW_ROWS: f64 = 32.0;

pub struct Template {
    /// The literals that may have any value, in order.
    pub varying: Vec<ScalarId>,
    /// Those, and the constant expressions that have one of them.
    parameters: Vec<ScalarId>,
    watched: Vec<Watched>,
}

/// A scan whose size the parameters decide, and the choice of plan rests on.
struct Watched {
    node: usize,
    /// Among the plan's tables, the one that is scanned or has the index that is.
    table: usize,
    rows: f64,
}

/// A plan for `query` with any values for the `varying` literals, if it is as good as `best`.
pub fn generalize(
    query: &Query,
    mut varying: Vec<ScalarId>,
    best: &Plan,
    optimize: Optimize,
) -> Option<(Plan, Template)> {
    varying.sort_unstable();
    varying.dedup();
    let scalars = &query.ir.scalars;
    let depends = dependents(scalars, |id| varying.binary_search(&id).is_ok());
    let parameters = ids(scalars).filter(|&id| depends[id.index()] && scalars.is_constant(id));
    let mut template = Template { parameters: parameters.collect(), varying, watched: Vec::new() };

    let mut concealed = query.clone();
    template.parameters.iter().for_each(|&id| concealed.ir.scalars.conceal(id));
    let general = optimize(concealed, template.values(scalars).collect::<Option<_>>()?).ok()?.plan;
    let filled = template.fill(general.clone(), scalars).filter(|it| are_alike(it, best))?;

    let depends =
        dependents(&general.scalars, |id| matches!(general.scalars[id], Scalar::Parameter(_)));
    let has_choice =
        |node: &Node| matches!(node.operator, Operator::Join(_) | Operator::Aggregate { .. });
    let has_choice = general.nodes.iter().any(has_choice);
    for (node, Node { operator, .. }) in filled.nodes.iter().enumerate() {
        if let Operator::Scan(scan @ Scan { source: ScanSource::Table(scanned), .. }) = operator
            && scan.predicates.iter().any(|predicate| depends[predicate.index()])
            && scan.nearest_first.is_none()
            && let table = indexed_table(&filled.tables, scanned.index())
            && (has_choice || !filled.tables[table].indexes().is_empty())
            && !Filtered::new(&filled.scalars, &scan.columns, &scan.predicates)
                .fixes_a_key(&filled.scalars, &*filled.tables[table])
        {
            let rows = estimate_rows(&filled, node, table);
            template.watched.extend(rows.map(|rows| Watched { node, table, rows }));
        }
    }
    Some((general, template))
}

impl Template {
    /// `plan` with the values that its parameters have in `scalars`, if it suits them.
    pub fn fill(&self, mut plan: Plan, scalars: &Scalars) -> Option<Plan> {
        for parameter in self.values(scalars) {
            let (id, value) = parameter?;
            plan.scalars.reveal(id, value);
        }
        let is_near = |watched: &Watched| {
            let rows = estimate_rows(&plan, watched.node, watched.table);
            let ratio = rows.map(|rows| (rows + FEW_ROWS) / (watched.rows + FEW_ROWS));
            ratio.is_some_and(|ratio| (1.0 / TOLERANCE..=TOLERANCE).contains(&ratio))
        };
        self.watched.iter().all(is_near).then_some(plan)
    }

    /// `None` for a parameter that fails or is NULL, which no such plan is made for.
    fn values(&self, scalars: &Scalars) -> impl Iterator<Item = Option<(ScalarId, Value)>> {
        self.parameters.iter().map(|&id| {
            Some((id, ConstantEvaluator.evaluate(scalars, id).ok().filter(|it| !it.is_null())?))
        })
    }
}

pub fn ids(scalars: &Scalars) -> impl Iterator<Item = ScalarId> {
    (0..scalars.count() as u32).map(ScalarId)
}

/// For each expression, whether it is or contains a marked one. Operands come before their users.
fn dependents(scalars: &Scalars, is_marked: impl Fn(ScalarId) -> bool) -> Vec<bool> {
    let mut depends = Vec::with_capacity(scalars.count());
    for id in ids(scalars) {
        let operands = scalars[id].operands();
        depends.push(is_marked(id) || operands.iter().any(|operand| depends[operand.index()]));
    }
    depends
}

/// Whether two plans have the same operators, with the same predicates on the same tables.
fn are_alike(a: &Plan, b: &Plan) -> bool {
    let predicates = |plan: &Plan, predicates: &[ScalarId]| {
        let mut texts: Vec<_> =
            predicates.iter().map(|&id| plan.scalars.display(id).to_string()).collect();
        texts.sort_unstable();
        texts
    };
    let is_alike = |(x, y): (&Node, &Node)| match (&x.operator, &y.operator) {
        _ if x.inputs != y.inputs => false,
        (Operator::Scan(x), Operator::Scan(y)) => {
            x.source == y.source && predicates(a, &x.predicates) == predicates(b, &y.predicates)
        }
        (Operator::Join(x), Operator::Join(y)) => {
            (x.method, discriminant(&x.mode), x.keys.len())
                == (y.method, discriminant(&y.mode), y.keys.len())
        }
        (x, y) => discriminant(x) == discriminant(y),
    };
    a.nodes.len() == b.nodes.len() && a.nodes.iter().zip(&b.nodes).all(is_alike)
}

/// The table of which `scanned` is an index, or else that itself. A copy stands for itself, as its
/// table may be far away.
fn indexed_table(tables: &[Arc<dyn Table>], scanned: usize) -> usize {
    let has_it = |table: &Arc<dyn Table>| {
        table
            .indexes()
            .iter()
            .any(|index| !index.is_copy && Arc::ptr_eq(&index.rows, &tables[scanned]))
    };
    tables.iter().position(has_it).unwrap_or(scanned)
}

fn estimate_rows(plan: &Plan, node: usize, table: usize) -> Option<f64> {
    let (Operator::Scan(scan), table) = (&plan.nodes[node].operator, &plan.tables[table]) else {
        return None;
    };
    if scan.predicates.iter().any(|&predicate| plan.scalars.is_volatile(predicate)) {
        return None;
    }
    let share = table.estimate_selectivity(&plan.scalars, &scan.columns, &scan.predicates)?;
    Some(share * table.estimate_rows())
}
