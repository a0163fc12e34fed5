//! Says in words what an operator does.

use std::fmt::Display;

use thalweg_plan::physical::{
    AggregateMethod, Exchange, Join, JoinMethod, JoinMode, MarkTest, Node, Operator, Plan, Scan,
    Share, Shuffle,
};
use thalweg_plan::{
    AggregateCall, ColumnId, Filtered, Frame, FrameBound, FrameExclusion, Grouping, Locality,
    Scalar, ScalarId, ScanSource, SortKey, WindowCall,
};

use super::figures::counted;

#[derive(PartialEq)]
pub struct Description {
    /// The kind of operator, such as `scan` or `hash_join`.
    pub op: &'static str,
    /// What follows it on its line.
    pub subject: String,
    /// Further lines, each with a label.
    pub details: Vec<(&'static str, String)>,
}

pub fn describe(plan: &Plan, node: &Node) -> Description {
    let names = Names(plan);
    let (op, subject) = match &node.operator {
        Operator::Scan(scan) => return names.scan(scan, node),
        Operator::Join(join) => return names.join(join),
        Operator::Aggregate { grouping, aggregates, method } => {
            return names.aggregate(grouping, aggregates, method);
        }
        Operator::Window { partition, ordering, calls } => {
            return names.window(partition, ordering, calls);
        }
        Operator::Values { columns, rows } => {
            let unit = if rows.len() == 1 { "row" } else { "rows" };
            ("values", format!("({}), {} {unit}", names.columns(columns), rows.len()))
        }
        Operator::Filter { predicates } => ("filter", names.conjunction(predicates)),
        Operator::Project { computed } => {
            let item = |&(column, value)| names.defined(column, plan.scalars.display(value));
            ("project", list(computed.iter().map(item)))
        }
        Operator::Sort { ordering, limit: None } => ("sort", names.ordering(ordering)),
        Operator::Sort { ordering, limit: Some(limit) } => {
            ("top_n", format!("{limit} by {}", names.ordering(ordering)))
        }
        Operator::Shortlist(it) => {
            let (key, partition) = (names.ordering(&[it.key]), names.columns(&it.partition));
            ("shortlist", format!("{} by {key} for each ({partition})", it.places))
        }
        Operator::Limit { limit, offset } => {
            let limit = limit.map_or("all".into(), |limit| limit.to_string());
            ("limit", if *offset == 0 { limit } else { format!("{limit} offset {offset}") })
        }
        Operator::UnionAll { columns, .. } => {
            ("union_all", format!("({})", names.columns(columns)))
        }
        Operator::Unnest { lists } => {
            let item = |&(element, list)| names.defined(element, names.column(list));
            ("unnest", list(lists.iter().map(item)))
        }
        Operator::With { cte, columns } => {
            ("with", format!("cte{} ({})", cte.0, names.columns(columns)))
        }
        Operator::Recursive { cte, all, columns, .. } => {
            let union = if *all { "union all" } else { "union" };
            ("recursive", format!("cte{} ({}), {union}", cte.0, names.columns(columns)))
        }
        Operator::Exchange(Exchange::Gather) => ("gather", "to the coordinator".into()),
        Operator::Exchange(Exchange::Upload) => ("broadcast", "from the coordinator".into()),
        Operator::Exchange(Exchange::Broadcast) => ("broadcast", "to every worker".into()),
        Operator::Exchange(Exchange::Shuffle(shuffle)) => return names.shuffle(shuffle),
    };
    Description { op, subject, details: Vec::new() }
}

impl Description {
    /// Adds a line unless it would be empty.
    fn with(mut self, label: &'static str, text: String) -> Description {
        if !text.is_empty() {
            self.details.push((label, text));
        }
        self
    }
}

#[derive(Clone, Copy)]
struct Names<'a>(&'a Plan);

impl<'a> Names<'a> {
    fn scan(self, scan: &Scan, node: &Node) -> Description {
        let (op, source) = match scan.source {
            ScanSource::Table(table) => {
                ("scan", self.0.tables[table.index()].schema().name.clone())
            }
            ScanSource::Cte(cte) => ("cte_scan", format!("cte{}", cte.0)),
        };
        let subject = format!("{source} ({})", self.columns(&node.output));
        let filters = scan.runtime_filters.iter();
        let filters =
            filters.map(|&(filter, column)| format!("{} in f{}", self.column(column), filter.0));
        let share = match scan.share {
            Share::All => "",
            Share::Files => "its files",
            Share::Buckets => "its buckets",
        };
        let positions: Vec<_> = scan.columns.iter().map(|column| column.position).collect();
        let remote = match scan.source {
            ScanSource::Table(table) => self.0.tables[table.index()].pushdown(),
            ScanSource::Cte(_) => None,
        };
        Description { op, subject, details: Vec::new() }
            .with("remote sql", remote.map(|it| it.statement(&positions)).unwrap_or_default())
            .with("locality", self.localities(scan))
            .with("filter", self.conjunction(&scan.predicates))
            .with("runtime filter", list(filters))
            .with("each worker reads", share.into())
    }

    /// Where the files are that a scan may read, in the order in which it tries them.
    fn localities(self, scan: &Scan) -> String {
        let ScanSource::Table(table) = scan.source else { return String::new() };
        let filter = Filtered::new(&self.0.scalars, &scan.columns, &scan.predicates);
        let mut portions = self.0.tables[table.index()].portions(&self.0.scalars, &filter);
        if portions.iter().any(|portion| portion.files > 0) {
            portions.retain(|portion| portion.files > 0);
        }
        if portions.iter().all(|portion| portion.locality.is_unknown()) {
            return String::new();
        }
        let all: Vec<_> = portions.into_iter().map(|portion| portion.locality).collect();
        let rounds = scan.nearest_first.as_ref().map(|order| &order.rounds[..]);
        let name = |it: &Locality| if it.is_unknown() { "unknown".into() } else { it.to_string() };
        let rounds = rounds.unwrap_or(std::slice::from_ref(&all)).iter().map(|round| {
            round.iter().filter(|it| all.contains(it)).map(name).collect::<Vec<_>>().join(" and ")
        });
        rounds.filter(|round| !round.is_empty()).collect::<Vec<_>>().join(", then if need be ")
    }

    fn shuffle(self, Shuffle { keys, hot, copies_hot }: &Shuffle) -> Description {
        let subject = format!("by ({})", self.columns(keys));
        let label = if *copies_hot { "salted to all" } else { "salted in place" };
        let count = if hot.is_empty() { String::new() } else { counted(hot.len() as f64, "key") };
        Description { op: "repartition", subject, details: Vec::new() }.with(label, count)
    }

    fn join(self, join: &Join) -> Description {
        let op = match (join.keys.is_empty(), join.ranges.is_empty()) {
            _ if join.nearest => "asof_join",
            _ if matches!(join.mode, JoinMode::Mark(_, MarkTest::Equal)) => "hash_join",
            _ if join.method == JoinMethod::Merge => "merge_join",
            _ if join.method == JoinMethod::Lookup => "lookup_join",
            (false, _) => "hash_join",
            (true, false) => "range_join",
            (true, true) => "nested_loop_join",
        };
        let compared = |a, symbol, b| format!("{} {symbol} {}", self.column(a), self.column(b));
        let keys = join.keys.iter().map(|key| {
            compared(
                key.probe,
                if key.nulls_match { "IS NOT DISTINCT FROM" } else { "=" },
                key.build,
            )
        });
        let ranges =
            join.ranges.iter().map(|it| compared(it.probe, it.comparison.symbol(), it.build));
        let on = keys.chain(ranges).collect::<Vec<_>>().join(" AND ");
        let mode = mode_name(join.mode);
        let subject = if on.is_empty() { mode.into() } else { format!("{mode} on {on}") };

        let mark = match join.mode {
            JoinMode::Mark(mark, MarkTest::Exists) => self.defined(mark, "EXISTS"),
            JoinMode::Mark(mark, MarkTest::Equal) => {
                let keys = join.marked_keys.iter().map(|key| compared(key.probe, "=", key.build));
                self.defined(mark, format!("ANY({})", keys.collect::<Vec<_>>().join(" AND ")))
            }
            JoinMode::Mark(mark, MarkTest::Any(test)) => {
                self.defined(mark, format!("ANY({})", self.0.scalars.display(test)))
            }
            _ => String::new(),
        };
        let filters = join.publishes.iter();
        let filters = filters
            .map(|&(it, key)| format!("f{} from {}", it.0, self.column(join.keys[key].build)));
        Description { op, subject, details: Vec::new() }
            .with("filter", self.conjunction(&join.residual))
            .with("mark", mark)
            .with("builds", list(filters))
    }

    fn aggregate(
        self,
        grouping: &Grouping,
        calls: &[(ColumnId, AggregateCall)],
        method: &AggregateMethod,
    ) -> Description {
        let keys = self.columns(&grouping.keys().iter().collect::<Vec<_>>());
        let (op, subject) = match grouping {
            Grouping::Global => ("aggregate", String::new()),
            _ if matches!(method, AggregateMethod::Streaming) => {
                ("streaming_aggregate", format!("by ({keys})"))
            }
            _ if matches!(method, AggregateMethod::GroupJoin(_)) => {
                ("group_join", format!("by ({keys})"))
            }
            Grouping::By(_) if calls.is_empty() => ("distinct", format!("({keys})")),
            Grouping::By(_) => ("aggregate", format!("by ({keys})")),
        };
        let calls = calls.iter().map(|(column, call)| self.defined(*column, self.call(call)));
        Description { op, subject, details: Vec::new() }.with("computes", list(calls))
    }

    fn window(
        self,
        partition: &[ColumnId],
        ordering: &[SortKey],
        calls: &[(ColumnId, WindowCall)],
    ) -> Description {
        let calls = calls.iter().map(|(column, window)| {
            let nulls = if window.ignore_nulls { " IGNORE NULLS" } else { "" };
            let text = format!("{}{nulls}{}", self.call(&window.call), self.frame(window.frame));
            self.defined(*column, text)
        });
        Description { op: "window", subject: list(calls), details: Vec::new() }
            .with("partition by", self.columns(partition))
            .with("order by", self.ordering(ordering))
    }

    fn frame(self, frame: Frame) -> String {
        if frame == Frame::DEFAULT {
            return String::new();
        }
        let bound = |bound| match bound {
            FrameBound::Unbounded => "UNBOUNDED".into(),
            FrameBound::CurrentRow => "CURRENT ROW".into(),
            FrameBound::Preceding(column) => format!("{} PRECEDING", self.column(column)),
            FrameBound::Following(column) => format!("{} FOLLOWING", self.column(column)),
        };
        let exclusion = match frame.exclusion {
            FrameExclusion::NoOthers => "",
            FrameExclusion::CurrentRow => " EXCLUDE CURRENT ROW",
            FrameExclusion::Group => " EXCLUDE GROUP",
            FrameExclusion::Ties => " EXCLUDE TIES",
        };
        let unit = format!("{:?}", frame.unit).to_uppercase();
        format!(" {unit} BETWEEN {} AND {}{exclusion}", bound(frame.start), bound(frame.end))
    }

    fn call(self, call: &AggregateCall) -> String {
        let mut text = format!("{}(", call.name);
        text += if call.distinct { "DISTINCT " } else { "" };
        text += &if call.arguments.is_empty() && &*call.name == "count" {
            "*".into()
        } else {
            self.columns(&call.arguments)
        };
        if !call.ordering.is_empty() {
            text += &format!(" ORDER BY {}", self.ordering(&call.ordering));
        }
        text += ")";
        if let Some(filter) = call.filter {
            text += &format!(" FILTER ({})", self.column(filter));
        }
        text
    }

    /// `value AS name`, or just the value where it is the column's name.
    fn defined(self, column: ColumnId, value: impl Display) -> String {
        let (name, value) = (self.column(column), value.to_string());
        let bare = |text: &str| text.replace(['(', ')', ' '], "");
        if bare(name) == bare(&value) { value } else { format!("{value} AS {name}") }
    }

    fn ordering(self, ordering: &[SortKey]) -> String {
        list(ordering.iter().map(|SortKey { column, order }| {
            let direction = if order.descending { " DESC" } else { "" };
            let nulls = if order.nulls_first { " NULLS FIRST" } else { "" };
            format!("{}{direction}{nulls}", self.column(*column))
        }))
    }

    fn conjunction(self, predicates: &[ScalarId]) -> String {
        let scalars = &self.0.scalars;
        let term = |&predicate: &ScalarId| match scalars[predicate] {
            Scalar::Or(_) if predicates.len() > 1 => format!("({})", scalars.display(predicate)),
            _ => scalars.display(predicate).to_string(),
        };
        predicates.iter().map(term).collect::<Vec<_>>().join(" AND ")
    }

    fn columns(self, columns: &[ColumnId]) -> String {
        list(columns.iter().map(|&column| self.column(column).into()))
    }

    fn column(self, column: ColumnId) -> &'a str {
        &self.0.scalars[column].name
    }
}

/// The probe side is the first input, and so the left.
fn mode_name(mode: JoinMode) -> &'static str {
    match mode {
        JoinMode::Inner => "inner",
        JoinMode::ProbeOuter => "left",
        JoinMode::BuildOuter => "right",
        JoinMode::FullOuter => "full",
        JoinMode::ProbeSemi => "semi",
        JoinMode::ProbeAnti => "anti",
        JoinMode::BuildSemi => "right semi",
        JoinMode::BuildAnti => "right anti",
        JoinMode::Single => "single",
        JoinMode::Mark(..) => "mark",
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
