//! Notes of what a remote database said that it could do, so that it need not be there later.

use std::sync::Arc;

use thalweg_plan::{ColumnId, Fit, Pushdown, ScalarId, Scalars, Scanned, Table, Work};

use super::table::{NotedTable, in_words};

impl Pushdown for NotedTable {
    fn fit(&self, scan: Scanned<'_>, predicate: ScalarId) -> Fit {
        let question = format!("fit of {}", in_words(scan.scalars, &[predicate]));
        self.revealing(question, |real| Some(real.pushdown()?.fit(scan, predicate)))
            .unwrap_or(Fit::No)
    }

    fn take(&self, scan: Scanned<'_>, work: Work<'_>, rows: f64) -> Option<Arc<dyn Table>> {
        let shelf = self.shelf.upgrade()?;
        let number =
            self.revealing(format!("table after {}", describe(scan.scalars, work)?), |real| {
                let work = match work {
                    Work::Join { kind, right, right_columns, on } => {
                        Work::Join { kind, right: right.inner()?, right_columns, on }
                    }
                    other => other,
                };
                Some(shelf.add(real.pushdown()?.take(scan, work, rows)?))
            });
        shelf.get(number?)
    }

    fn cost(&self, columns: &[usize]) -> f64 {
        let question = format!("cost {}", self.names(columns.iter().copied()));
        let cost = self.figure(question, |real| Some(real.pushdown()?.cost(columns)));
        cost.unwrap_or_else(|| self.estimate_rows())
    }

    fn statement(&self, columns: &[usize]) -> String {
        let question = format!("statement {}", self.names(columns.iter().copied()));
        self.revealing(question, |real| Some(real.pushdown()?.statement(columns)))
            .unwrap_or_default()
    }
}

fn describe(scalars: &Scalars, work: Work<'_>) -> Option<String> {
    let names = |columns: &mut dyn Iterator<Item = ColumnId>| {
        columns.map(|column| scalars[column].name.as_str()).collect::<Vec<_>>().join(", ")
    };
    Some(match work {
        Work::Filter(predicates) => format!("filter {}", in_words(scalars, predicates)),
        Work::Compute(values) => format!("compute {}", in_words(scalars, values)),
        Work::Join { kind, right, on, .. } => {
            format!(
                "{kind:?} join to table {} on {}",
                NotedTable::number_of(right)?,
                in_words(scalars, on)
            )
        }
        Work::FirstRows { ordering, limit } => {
            let orders: Vec<_> = ordering.iter().map(|key| key.order).collect();
            format!(
                "first {limit} by {} {orders:?}",
                names(&mut ordering.iter().map(|key| key.column))
            )
        }
        Work::Aggregate { keys, calls } => {
            let call = |(_, call): &(_, thalweg_plan::AggregateCall)| {
                format!("{}({}, {})", call.name, call.distinct, names(&mut call.columns_read()))
            };
            let calls: Vec<_> = calls.iter().map(call).collect();
            format!("aggregate {} by {}", calls.join(", "), names(&mut keys.iter().copied()))
        }
    })
}
