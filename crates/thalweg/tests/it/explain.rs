//! What EXPLAIN ANALYZE measures, the drawn formats, and `thalweg_bisect`.

use std::sync::Arc;

use serde_json::Value as Json;
use thalweg::plan::physical::{Operator, Plan};
use thalweg::{Connection, CustomPass, Database};

use crate::lines;

const JOIN: &str =
    "SELECT kind, count(*) FROM fact JOIN dimension USING (id) WHERE id < 10 GROUP BY kind";

fn connection() -> Connection {
    let mut connection = Database::new().connect();
    let tables = "CREATE TABLE fact AS SELECT range % 1000 AS id FROM range(200000);
        CREATE TABLE dimension AS SELECT range * 2 AS id, range % 2 AS kind FROM range(500)";
    connection.execute(tables).unwrap();
    connection
}

fn analyzed(connection: &mut Connection, sql: &str) -> Json {
    serde_json::from_str(&lines(connection, &format!("EXPLAIN ANALYZE (FORMAT JSON) {sql}"))[0])
        .unwrap()
}

fn nodes(node: &Json) -> Vec<&Json> {
    [node].into_iter().chain(node["inputs"].as_array().unwrap().iter().flat_map(nodes)).collect()
}

#[test]
fn a_profile_accounts_for_filters_groups_pipelines_and_memory() {
    let mut connection = connection();
    connection
        .execute("SET disabled_optimizers = 'partial_aggregate_pushdown, group_join'")
        .unwrap();
    let profile = analyzed(&mut connection, JOIN);
    let nodes = nodes(&profile["plan"]);
    let find = |start: &str| {
        let is_it = |node: &&&Json| {
            format!("{} {}", node["op"], node["detail"]).replace('"', "").starts_with(start)
        };
        *nodes.iter().find(is_it).unwrap()
    };

    let (scan, aggregate) = (find("scan fact"), find("aggregate"));
    assert_eq!((&scan["rows"], &scan["runtime_filters"][0]["name"]), (&1000.into(), &"f0".into()));
    assert!(scan["runtime_filters"][0]["removed"].as_u64() >= Some(1000));
    assert_eq!((&aggregate["groups"], &aggregate["partial_input"]), (&2.into(), &1000.into()));
    assert!(
        ["key", "hash", "update", "output"].iter().all(|it| aggregate["phase_ms"][it].is_f64())
    );

    let pipelines = profile["pipelines"].as_array().unwrap();
    let probe = pipelines.iter().find(|it| it["nodes"][0] == scan["id"]).unwrap();
    assert_eq!((&probe["rows"], &probe["blocking"]), (&1000.into(), &true.into()));
    assert_eq!(probe["nodes"].as_array().unwrap().last(), Some(&aggregate["id"]));
    assert_eq!(pipelines.last().unwrap()["blocking"], false);
    // The tables are in use, but are no part of the query's own peak.
    let memory = |name: &str| profile["memory"][name].as_u64().unwrap();
    assert!(0 < memory("peak") && memory("peak") < memory("limit") && memory("used") > 200_000);
}

#[test]
fn a_bad_estimate_is_marked_but_not_one_that_a_limit_or_a_filter_cut_short() {
    let mut connection = connection();
    let mut marks = |sql: &str| {
        let profile = analyzed(&mut connection, sql);
        nodes(&profile["plan"])
            .iter()
            .filter_map(|node| node["misestimate"].as_f64())
            .collect::<Vec<_>>()
    };
    assert!(marks("SELECT unnest(range(id)) FROM dimension").iter().any(|&ratio| ratio > 10.0));
    assert_eq!(marks("FROM range(100000000) LIMIT 1"), [0.0; 0]);
    assert_eq!(
        marks("FROM fact JOIN dimension USING (id) WHERE kind + dimension.id < 9"),
        [0.0; 0]
    );
}

#[test]
fn a_recursive_step_is_one_pipeline_however_often_it_runs() {
    let sql =
        "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 500) FROM t";
    assert!(analyzed(&mut connection(), sql)["pipelines"].as_array().unwrap().len() < 5);
}

#[test]
fn names_and_literals_stay_text_in_drawn_plans() {
    const MARKUP: &str = "</pre><img src=x>\"]`%%{init}";
    let mut connection = Database::new().connect();
    let name = format!("\"{}\"", MARKUP.replace('"', "\"\""));
    connection
        .execute(&format!("CREATE TABLE {name} AS FROM (VALUES ('!'), ('~')) t({name})"))
        .unwrap();
    let mut drawn = |format: &str| {
        let query = format!("SELECT max({name}) FROM {name} WHERE {name} > '{MARKUP}'");
        lines(&mut connection, &format!("EXPLAIN ANALYZE (MEMO, FORMAT {format}) {query}"))
            .join("\n")
    };
    let page = drawn("HTML");
    assert!(
        page.contains("&#60;img src=x&#62;&#34;") && !page.contains("<img") && !page.contains("x>")
    );
    let chart = drawn("MERMAID").replace("<br>", " ").replace("-->", " ");
    assert!(chart.contains("#60;img") && !chart.contains(['<', '>', '`', '%']), "{chart}");
    assert!(chart.lines().skip(1).all(|line| line.matches('"').count() == 2), "{chart}");
}

/// Spoils the answer whenever the plan has a top-N.
#[derive(Debug)]
struct ShortTopN;

impl CustomPass for ShortTopN {
    fn name(&self) -> &'static str {
        "short_top_n"
    }

    fn after(&self, plan: &mut Plan) -> thalweg::Result<()> {
        for node in &mut plan.nodes {
            if let Operator::Sort { limit: Some(limit), .. } = &mut node.operator {
                *limit -= 1;
            }
        }
        Ok(())
    }
}

#[test]
fn bisection_finds_the_switch_that_changes_the_plan_or_the_answer() {
    let mut connection = connection();
    let changed =
        format!("SELECT name FROM thalweg_bisect('{JOIN}') WHERE changes_plan AND answer = 'same'");
    let changed = lines(&mut connection, &changed);
    assert!(changed.contains(&"join_filter_pushdown".into()) && !changed.contains(&"top_n".into()));

    connection.add_pass(Arc::new(ShortTopN));
    let query = "SELECT id / 3 FROM dimension ORDER BY kind, id LIMIT 7";
    let wrong = format!("SELECT name FROM thalweg_bisect('{query}') WHERE answer <> 'same'");
    assert_eq!(lines(&mut connection, &wrong), ["top_n"]);

    let error = connection.query("FROM thalweg_bisect('SELECT random()')").err().unwrap();
    assert!(error.message().contains("changes from run to run"), "{error}");
}
