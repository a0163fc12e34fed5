//! The names of passes and rules, and which of them are switched off.

use crate::passes::PASSES;
use crate::prelude::*;
use crate::rules::RULES;

/// A pass or a rule.
#[derive(Clone, Copy, Debug)]
pub struct Description {
    pub name: &'static str,
    pub summary: &'static str,
    /// Whether plans cannot run without it, so that it has no off switch.
    pub required: bool,
}

const fn required(name: &'static str, summary: &'static str) -> Description {
    Description { name, summary, required: true }
}

const fn optional(name: &'static str, summary: &'static str) -> Description {
    Description { name, summary, required: false }
}

/// The first pass, and what runs within it or whenever a node is built. Each set of rules is here.
const BEFORE_PASSES: &[Description] = &[
    required("normalization", "Builds the memo, and turns subqueries into lateral joins."),
    optional("grouping_sets", "Computes each grouping set from a finer one."),
    optional("expression_rewriter", "Rules that simplify expressions."),
    optional("filter_pushdown", "Rules that move predicates towards the scans."),
    optional("decorrelation", "Rules that lift correlated operators out of subqueries."),
    optional("empty_result_pullup", "Rules that remove operators over no rows."),
    optional("outer_join_simplification", "Rules that stop padding rows which are rejected later."),
    optional("join_simplification", "Rules that make joins of a cheaper kind."),
    optional("projection_pullup", "Rules that merge projections and lift them from between joins."),
    optional("aggregate_function_rewriter", "Rules that simplify, merge and split aggregates."),
    optional("duplicate_groups", "Rules that drop grouping columns which others fix."),
    optional("redundant_order_keys", "Rules that drop sort keys which earlier ones fix."),
    optional("limit_pushdown", "Rules that move limits down."),
];

/// What runs within the last pass of [`PASSES`], and after it.
const AFTER_PASSES: &[Description] = &[
    optional(
        "join_elimination",
        "Drops a join that changes no row count, and adds nothing that is not known.",
    ),
    required("search", "Picks the cheapest physical plan."),
    optional("join_order", "Orders joins by cost."),
    optional("partial_aggregate_pushdown", "Rules that offer to group before a join."),
    optional("late_materialization", "A rule that offers to read most columns only after a top-N."),
    optional("top_n_window_elimination", "Rules that drop rows before a window numbers them."),
    optional("window_self_join", "A rule that offers grouping and a join in place of a window."),
    optional(
        "semi_join_reduction",
        "A rule that offers to run a subquery only for the keys in use.",
    ),
    optional("build_side_probe_side", "Chooses the side of each join that is built."),
    optional("index_scan", "Reads through an index for few rows, or for rows in order."),
    optional("nearest_first", "Tries a table's near files first, for a key or a LIMIT."),
    optional("lookup_join", "Finds a join's few keys in an index."),
    optional("merge_join", "Merges the sides of a join that indexes give in order."),
    optional("group_join", "Groups by the row that a join has found, and not by its columns."),
    optional("streaming_aggregation", "Aggregates rows that come in order without a table."),
    optional("projection_placement", "Computes a column before the joins that repeat its rows."),
    optional("shortlist", "Drops rows that cannot reach a wanted rank before a window sorts them."),
    optional("top_n", "Fuses a sort and a limit."),
    optional("reorder_filter", "Puts cheap predicates first."),
    optional("distribution", "Gives work to the workers, if there are any."),
    optional("local_execution", "Keeps from the workers what is done sooner without them."),
    optional("broadcast_join", "Gives every worker all of one side of a join."),
    optional("replicated_scan", "Has every worker read all of a small table."),
    optional("bucket_join", "Joins and groups tables by their buckets, with no shuffle."),
    optional("salted_join", "Spreads the rows of a join's most frequent keys over the workers."),
    optional(
        "join_filter_pushdown",
        "Sends the keys of each build side to the scans that it joins.",
    ),
    required("column_lifetime", "Drops each column after its last use."),
    optional("replanning", "Plans the rest of a query again when a build is far off its estimate."),
];

/// The passes and their parts, in the order in which they first run.
pub fn passes() -> Vec<Description> {
    let own = PASSES.iter().map(|pass| Description {
        name: pass.name,
        summary: pass.summary,
        required: pass.required,
    });
    let all = BEFORE_PASSES.iter().copied().chain(own).chain(AFTER_PASSES.iter().copied());
    all.unique_by(|pass| pass.name).collect()
}

pub fn rules() -> Vec<Description> {
    RULES.iter().map(|rule| optional(rule.name, rule.summary)).collect()
}

/// The passes and rules that are switched off.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Disabled {
    steps: Vec<&'static str>,
    /// By position in [`RULES`], and empty if all are on.
    rules: Vec<bool>,
}

impl Disabled {
    /// Reads names separated by commas, in any case. `all` keeps only what is needed to run.
    pub fn parse(names: &str) -> Result<Disabled> {
        let mut steps = Vec::new();
        for name in names.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            let known = [passes(), rules()].concat();
            match known.iter().find(|step| step.name.eq_ignore_ascii_case(name)) {
                Some(step) if step.required => {
                    bail!(
                        InvalidInput,
                        "no plan runs without \"{}\", so it cannot be disabled",
                        step.name
                    )
                }
                Some(step) => steps.push(step.name),
                None if name.eq_ignore_ascii_case("all") => {
                    steps.extend(known.iter().filter(|step| !step.required).map(|step| step.name));
                }
                None => {
                    let error = error!(InvalidInput, "no pass or rule is called \"{name}\"");
                    let error =
                        error.with_hint("thalweg_optimizers() and thalweg_rules() list them");
                    return Err(error.suggest(name, known.iter().map(|step| step.name)));
                }
            }
        }
        if steps.is_empty() {
            return Ok(Disabled::default());
        }
        let rules = RULES
            .iter()
            .map(|rule| steps.contains(&rule.name) || steps.contains(&rule.set))
            .collect();
        Ok(Disabled { steps, rules })
    }

    pub(crate) fn has_step(&self, name: &str) -> bool {
        self.steps.contains(&name)
    }

    #[inline]
    pub(crate) fn has_rule(&self, rule: usize) -> bool {
        self.rules.get(rule) == Some(&true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_set_of_rules_has_a_switch() {
        for rule in &RULES {
            assert!(passes().iter().any(|pass| pass.name == rule.set), "{} has none", rule.set);
        }
    }

    #[test]
    fn a_misspelt_name_gets_a_suggestion() {
        let error = Disabled::parse("top_n, join_ordr").unwrap_err();
        assert_eq!(error.hint(), Some("did you mean \"join_order\"?"));
    }
}
