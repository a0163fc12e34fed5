//! `thalweg_advise_layout`, and the scans that a connection remembers for it.

use std::collections::VecDeque;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use parking_lot::Mutex;
use thalweg_exec::{Pruner, pruner_of};
use thalweg_lake::advisor::{Advice, Kind, Layout, Request, Subject, advise};
use thalweg_lake::model::Hidden;
use thalweg_plan::physical::{Operator, Plan};
use thalweg_plan::{Result, ScanSource, Table, TableCall, TableSchema, Value, bail, error};
use thalweg_sql::{Bound, ObjectKind};

use super::KIND;
use super::session::LakeSession;
use crate::catalog::{FullName, dotted};
use crate::scope::Scope;
use crate::table_functions::Listing;

pub const ADVISE_LAYOUT: &str = "thalweg_advise_layout";

const OPTIONS: [&str; 4] = ["workload", "queries", "partition_by", "sort_by"];
const LONGEST_WORKLOAD: u64 = 64 << 20;

/// The filters of a connection's latest scans of lakes' tables. A clone is the same history.
#[derive(Clone, Default)]
pub struct ScanHistory(Arc<Mutex<VecDeque<NotedScan>>>);

type NotedScan = (TableKey, Arc<dyn Pruner>);

/// Stands for a table's name and columns, and so outlasts its versions.
type TableKey = u64;

fn key_of(schema: &TableSchema) -> TableKey {
    let mut hasher = DefaultHasher::new();
    (&schema.name, &schema.columns).hash(&mut hasher);
    hasher.finish()
}

impl ScanHistory {
    const MOST_SCANS: usize = 10_000;

    pub fn note(&self, plan: &Plan) {
        for node in &plan.nodes {
            if let Operator::Scan(scan) = &node.operator
                && let ScanSource::Table(table) = scan.source
                && let schema = plan.tables[table.index()].schema()
                && schema.columns.last() == Some(&Hidden::Position.field())
            {
                let mut scans = self.0.lock();
                if scans.len() == ScanHistory::MOST_SCANS {
                    scans.pop_front();
                }
                scans.push_back((key_of(schema), pruner_of(&plan.scalars, scan)));
            }
        }
    }

    fn of(&self, table: &TableSchema) -> Vec<Arc<dyn Pruner>> {
        let wanted = key_of(table);
        self.0.lock().iter().filter(|(key, _)| *key == wanted).map(|it| it.1.clone()).collect()
    }
}

impl fmt::Debug for ScanHistory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ScanHistory({})", self.0.lock().len())
    }
}

/// Hands the call to the lake that holds its table.
pub fn route(scope: &Scope, call: &TableCall) -> Result<Option<Arc<dyn Table>>> {
    let name = table_name(scope, call)?;
    if scope.engine.attachments.get(&name.database).is_none_or(|it| it.database.kind() != KIND) {
        bail!(Binder, "\"{name}\" is not in a lake, and only a lake's tables have a layout");
    }
    scope.snapshot.attached.require(&name.database)?.call(scope, call)
}

fn table_name(scope: &Scope, call: &TableCall) -> Result<FullName> {
    let name = call.arguments.first().filter(|_| call.arguments.len() == 1);
    let name = name.and_then(|name| name.value.as_str());
    let name = name.ok_or_else(|| error!(Binder, "{ADVISE_LAYOUT} takes the name of a table"))?;
    Ok(scope.snapshot.require(ObjectKind::Table, &dotted(name))?.name.clone())
}

impl LakeSession {
    pub fn advise_layout(&self, scope: &Scope, call: &TableCall) -> Result<Arc<dyn Table>> {
        if let Some((name, _)) = call.options.iter().find(|it| !OPTIONS.contains(&&*it.0)) {
            let error = error!(Binder, "{ADVISE_LAYOUT} has no option \"{name}\"");
            return Err(error.suggest(name, OPTIONS));
        }
        let name = table_name(scope, call)?;
        let table = self.find_table(&name)?;
        let subject = Subject { table: &table, quote: thalweg_sql::quoted_name };
        let (partition, order) = (text(call, "partition_by")?, text(call, "sort_by")?);
        let given = partition.or(order).map(|_| Layout::parse(subject, partition, order, scope));
        let given = given.transpose()?;

        let mut request = Request::new(&mut self.transaction.lock(), subject)?;
        request.scans = workload(scope, call)?.of(request.source.schema());
        if request.scans.is_empty() && given.is_none() {
            return Err(error!(InvalidInput, "no query of the workload scans \"{name}\"")
                .with_hint(
                    "run some first, or pass workload => 'file.sql' or queries => ['...']",
                ));
        }
        request.given = given;
        let statements = |advice: &Advice| match advice.kind {
            Kind::Current => Vec::new(),
            _ => advice.layout.statements(&name.database, &name.schema, subject),
        };
        Listing::of(advise(request, scope)?)
            .column("layout", |it| format!("{:?}", it.kind).to_lowercase())
            .column("partition_by", |it| it.layout.partition_sql(subject))
            .column("sort_by", |it| it.layout.order_sql())
            .column("partitions", |it| it.partitions as usize)
            .column("skipped", |it| (it.skipped * 1e3).round() / 1e3)
            .column("warnings", |it| it.warnings.clone())
            .column("statements", statements)
            .finish()
            .into_table(ADVISE_LAYOUT, scope.workspace)
    }
}

fn option<'a>(call: &'a TableCall, name: &str) -> Option<&'a Value> {
    call.options.iter().rfind(|(own, _)| own == name).map(|(_, constant)| &constant.value)
}

fn text<'a>(call: &'a TableCall, name: &str) -> Result<Option<&'a str>> {
    let text = |value: &'a Value| value.as_str().ok_or_else(|| error!(Binder, "{name} takes text"));
    option(call, name).map(text).transpose()
}

/// The scans of the queries that the call gives, or else those of the connection.
fn workload(scope: &Scope, call: &TableCall) -> Result<ScanHistory> {
    let mut scripts = Vec::new();
    if let Some(path) = text(call, "workload")? {
        let bytes = scope.engine.files.read_whole(path, LONGEST_WORKLOAD)?;
        let script = String::from_utf8(bytes).map_err(|it| error!(InvalidInput, "{path}: {it}"))?;
        scripts.push(script.trim_start_matches('\u{feff}').to_owned());
    }
    let queries = match option(call, "queries") {
        None if scripts.is_empty() => return Ok(scope.extensions.scan_history.clone()),
        Some(Value::List(queries)) => queries,
        one => one.map_or(&[][..], std::slice::from_ref),
    };
    for query in queries {
        let query =
            query.as_str().ok_or_else(|| error!(Binder, "queries takes a list of texts"))?;
        scripts.push(query.to_owned());
    }
    // In a scope of its own no table function acts, and nothing is run.
    let Scope { engine, workspace, settings, snapshot, start, extensions, .. } = scope;
    let mut scope = Scope::new(engine, workspace, settings, snapshot.clone(), Vec::new(), *start);
    scope.extensions = extensions.clone();
    let history = ScanHistory::default();
    let statements =
        scripts.iter().flat_map(|it| thalweg_sql::split(it).map(|at| &it[at.start..at.end]));
    for (sql, number) in statements.zip(1..) {
        let plan = plan_of(&scope, sql).map_err(|error| {
            error.without_span().within(format_args!("statement {number} of the workload"))
        })?;
        plan.iter().for_each(|plan| history.note(plan));
    }
    Ok(history)
}

/// `None` for a statement that reads no rows, or that asks for advice itself.
fn plan_of(scope: &Scope, sql: &str) -> Result<Option<Plan>> {
    if sql.to_ascii_lowercase().contains(ADVISE_LAYOUT) {
        return Ok(None);
    }
    let query = match scope.bind(&thalweg_sql::parse(sql)?)? {
        Bound::Query(query) | Bound::CopyTo { query, .. } => query,
        Bound::Change(change) => change.query,
        _ => return Ok(None),
    };
    let optimized = thalweg_opt::optimize(query, &scope.planning(&scope.settings.optimizer))?;
    Ok(Some(optimized.plan))
}
