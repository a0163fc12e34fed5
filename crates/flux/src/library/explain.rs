//! A stream's plans as text.

use itertools::Itertools;
use thalweg_plan::Result;

use super::{Member, Package};
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::lower::Part;
use crate::value::Value;
use crate::{ExplainRequest, PlanFormat, Stage};

pub const PACKAGES: &[Package] = &[
    Package { path: "universe", members: &[("explain", Member::Function(explain))] },
    Package {
        path: "profiler",
        members: &[("enabledProfilers", Member::Constant(|| Value::array([])))],
    },
];

fn explain(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    cx.refuse_while_compiling()?;
    let stage = match () {
        () if args.flag("profile")? || args.flag("pipeline")? => Stage::Profile,
        () if args.flag("physical")? => Stage::Physical,
        () if args.flag("optimized")? => Stage::Optimized,
        () if args.flag("logical")? => Stage::Logical,
        () => Stage::Physical,
    };
    let format = match (args.flag("json")?, args.flag("graph")?) {
        (true, _) => PlanFormat::Json,
        (false, true) => PlanFormat::Mermaid,
        (false, false) => PlanFormat::Text,
    };
    Ok(Value::string(plans(cx, &cx.tables(args)?, ExplainRequest { stage, format })?))
}

/// The profile of a result, if the script has enabled a profiler.
pub fn profile(cx: &Interpreter, parts: &[Part]) -> Result<Option<String>> {
    let request = ExplainRequest { stage: Stage::Profile, format: PlanFormat::Text };
    let is_on = match cx.member("profiler", "enabledProfilers") {
        Some(Value::Array(names)) => names.iter().any(|name| !name.to_string().is_empty()),
        _ => false,
    };
    is_on.then(|| plans(cx, parts, request)).transpose()
}

/// The plan of each part, and then those of the inputs of the `Materialize` tables that they read.
fn plans(cx: &Interpreter, parts: &[Part], request: ExplainRequest) -> Result<String> {
    let plan = |part: &Part| Ok(cx.host.explain(part.query(cx).query, request)?.join("\n"));
    let mut texts = parts.iter().map(plan).collect::<Result<Vec<String>>>()?;
    for (name, input) in cx.materialized.borrow().iter().rev() {
        if texts.iter().any(|text| text.contains(name)) {
            texts.push(match request.format {
                PlanFormat::Text => {
                    format!("{name} is interpreted, on the rows of:\n{}", plan(input)?)
                }
                _ => plan(input)?,
            });
        }
    }
    Ok(match (request.format, texts.len()) {
        (PlanFormat::Json, 0 | 2..) => format!("[{}]", texts.iter().join(",")),
        (PlanFormat::Text, 0) => "no tables".into(),
        _ => texts.join("\n\n"),
    })
}
