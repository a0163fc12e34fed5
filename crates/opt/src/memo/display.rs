//! Logical plans as text.

use crate::prelude::*;

impl Memo<'_> {
    /// The operators of `rel`, one a line, as a tree.
    pub fn tree(&self, rel: RelId) -> String {
        let mut text = String::new();
        self.write_tree(rel, "", &mut text);
        text
    }

    fn write_tree(&self, rel: RelId, indent: &str, text: &mut String) {
        *text += &self.describe(rel);
        text.push('\n');
        let inputs = self[rel].inputs();
        for (position, &input) in inputs.iter().enumerate() {
            let is_last = position + 1 == inputs.len();
            let (branch, rail) =
                if is_last { ("└── ", "    ") } else { ("├── ", "│   ") };
            *text += &format!("{indent}{branch}");
            with_stack(|| self.write_tree(input, &format!("{indent}{rail}"), text));
        }
    }

    /// One operator, without its inputs.
    pub fn describe(&self, rel: RelId) -> String {
        let output = || self.names(self.output(rel));
        match &self[rel] {
            Rel::Scan { source: ScanSource::Table(table), .. } => {
                format!("scan {} {}", self.table(*table).schema().name, output())
            }
            Rel::Scan { source: ScanSource::Cte(cte), .. } => {
                format!("scan cte {} {}", cte.0, output())
            }
            Rel::Values { rows, .. } => format!("values {}, {} rows", output(), rows.len()),
            Rel::Filter { predicates, .. } => format!("filter {}", self.conjunction(predicates)),
            Rel::Project { computed, .. } => {
                let show = |(column, value): &Computed| {
                    self.assignment(*column, self.scalars.display(*value).to_string())
                };
                format!("project {}", computed.iter().map(show).join(", "))
            }
            Rel::Join { kind, left, right, on } => {
                let lateral = if self.is_lateral(*left, *right) { "lateral " } else { "" };
                let on = if on.is_empty() { "true".into() } else { self.conjunction(on) };
                format!("{lateral}{} on {on}", self.join_name(*kind))
            }
            node @ Rel::AsOfJoin { .. } => {
                format!("asof join on {}", self.conjunction(&node.scalars()))
            }
            Rel::Aggregate { grouping, aggregates, .. } => {
                let calls = aggregates.iter().map(|(column, call)| self.call_text(*column, call));
                let calls = calls.collect_vec().join(", ");
                match grouping {
                    Grouping::Global => format!("aggregate {calls}"),
                    Grouping::By(keys) if calls.is_empty() => {
                        format!("distinct {}", self.names(keys))
                    }
                    Grouping::By(keys) => format!("aggregate {calls} by {}", self.names(keys)),
                }
            }
            Rel::GroupingSets { .. } => format!("grouping sets {}", output()),
            Rel::Window { partition, ordering, calls, .. } => {
                let mut calls =
                    calls.iter().map(|(column, over)| self.call_text(*column, &over.call));
                let (partition, ordering) = (self.names(partition), self.ordering_text(ordering));
                format!("window {} by {partition} order ({ordering})", calls.join(", "))
            }
            Rel::Sort { ordering, .. } => format!("sort {}", self.ordering_text(ordering)),
            Rel::Limit { limit, offset, .. } => {
                let limit = limit.map_or("all".into(), |limit| limit.to_string());
                format!(
                    "limit {limit}{}",
                    if *offset > 0 { format!(" offset {offset}") } else { "".into() }
                )
            }
            Rel::SetOp { .. } => format!("union all {}", output()),
            Rel::Unnest { lists, .. } => format!("unnest {}", self.names(&columns_of(lists))),
            Rel::With { cte, .. } => format!("with cte {}", cte.0),
            Rel::Recursive { cte, .. } => format!("recursive cte {} {}", cte.0, output()),
        }
    }

    /// `(a, b)`
    pub fn names(&self, columns: &ColumnSet) -> String {
        format!("({})", columns.iter().map(|column| &self.scalars[column].name).join(", "))
    }

    pub fn ordering_text(&self, ordering: &[SortKey]) -> String {
        let show = |SortKey { column, order }: &SortKey| {
            let direction = if order.descending { " DESC" } else { "" };
            let nulls = if order.nulls_first { " NULLS FIRST" } else { "" };
            format!("{}{direction}{nulls}", self.scalars[*column].name)
        };
        ordering.iter().map(show).join(", ")
    }

    fn join_name(&self, kind: JoinKind) -> String {
        match kind {
            JoinKind::Mark { test: Some(test), .. } => {
                format!("mark join testing {}", self.scalars.display(test))
            }
            JoinKind::Mark { .. } => "mark join".into(),
            one_word => format!("{one_word:?} join").to_lowercase(),
        }
    }

    fn conjunction(&self, predicates: &[ScalarId]) -> String {
        predicates.iter().map(|&predicate| self.scalars.display(predicate)).join(", ")
    }

    fn call_text(&self, column: ColumnId, call: &AggregateCall) -> String {
        let distinct = if call.distinct { "DISTINCT " } else { "" };
        let arguments = call.arguments.iter().map(|&column| &self.scalars[column].name).join(", ");
        self.assignment(column, format!("{}({distinct}{arguments})", call.name))
    }

    fn assignment(&self, column: ColumnId, value: String) -> String {
        let name = &self.scalars[column].name;
        if name.contains('(') || *name == value { value } else { format!("{name} := {value}") }
    }
}
