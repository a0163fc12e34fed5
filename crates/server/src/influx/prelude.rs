//! What a request gives besides its script, as Flux statements that are put before the script's own.

use serde_json::Value as Json;
use thalweg::{Error, Span};
use thalweg_flux_syntax::ast::StatementKind;
use thalweg_flux_syntax::{is_identifier, quoted};

use super::refusal::Refusal;

type Written = Result<String, Refusal>;

/// A script with a prelude, which stands after its imports.
pub struct Script {
    pub text: String,
    prelude: Span,
}

impl Script {
    /// What the script itself defines is left out of the prelude.
    pub fn new(
        query: &str,
        external: &Json,
        params: &Json,
        now: Option<&str>,
    ) -> Result<Script, Refusal> {
        let mut statements = Vec::new();
        for statement in items(&external["body"]) {
            let is_option = statement["type"] == "OptionStatement";
            let assignment = if is_option { &statement["assignment"] } else { statement };
            statements.push((
                is_option,
                name(&assignment["id"])?,
                expression(&assignment["init"])?,
            ));
        }
        if !params.is_null() {
            statements.push((false, "params", value(params)?));
        }
        statements.extend(now.map(|now| (true, "now", format!("() => time(v: {})", quoted(now)))));

        let file = (!statements.is_empty()).then(|| thalweg_flux_syntax::parse(query).ok());
        let Some(file) = file.flatten() else {
            return Ok(Script { text: query.into(), prelude: Span::default() });
        };
        let is_own = |wanted: &str| {
            file.body.iter().any(|statement| match &statement.kind {
                StatementKind::Assign { name, .. }
                | StatementKind::Option { package: None, name, .. } => *name.name == *wanted,
                _ => false,
            })
        };
        let mut prelude = String::from("\n");
        for (is_option, name, value) in statements.iter().filter(|(_, name, _)| !is_own(name)) {
            prelude += &format!("{}{name} = {value}\n", if *is_option { "option " } else { "" });
        }
        // Flux has no separator, so a script that starts with a bracket would continue the last line.
        prelude += "testcase _ {}\n";
        let header =
            file.package.iter().map(|it| it.span).chain(file.imports.iter().map(|it| it.span));
        let start = header.map(|span| span.end).max().unwrap_or(0);
        let text = [&query[..start], &prelude, &query[start..]].concat();
        Ok(Script { text, prelude: Span { start, end: start + prelude.len() } })
    }

    /// The error with its line and column in what the client wrote.
    pub fn placed(&self, error: Error) -> Error {
        let Span { start, end } = self.prelude;
        let before = match error.span().and_then(|span| self.text.get(..span.start)) {
            Some(before) if before.len() < start => before.into(),
            Some(before) if before.len() >= end => [&before[..start], &before[end..]].concat(),
            _ => return error,
        };
        let column = before.chars().rev().take_while(|letter| *letter != '\n').count() + 1;
        error.within(format!("error @{}:{column}", before.matches('\n').count() + 1))
    }
}

fn value(json: &Json) -> Written {
    Ok(match json {
        Json::Null => return Err(Refusal::invalid("a parameter cannot be null")),
        Json::Bool(truth) => truth.to_string(),
        Json::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
            Some(float) => float_literal(float),
            None => converted(if number.is_i64() { "int" } else { "uint" }, json),
        },
        Json::String(text) => quoted(text),
        Json::Array(elements) => format!("[{}]", listed(elements, value)?),
        Json::Object(members) => {
            let member = |(name, it): (&String, _)| Ok(format!("{}: {}", quoted(name), value(it)?));
            format!("{{{}}}", listed(members, member)?)
        }
    })
}

/// A node of InfluxDB's syntax tree. Clients put only literals there.
fn expression(node: &Json) -> Written {
    let literal = &node["value"];
    Ok(match node["type"].as_str().unwrap_or_default() {
        "StringLiteral" | "BooleanLiteral" => value(literal)?,
        "IntegerLiteral" => converted("int", literal),
        "UnsignedIntegerLiteral" => converted("uint", literal),
        "FloatLiteral" => {
            literal.as_f64().map_or_else(|| converted("float", literal), float_literal)
        }
        "DateTimeLiteral" => converted("time", literal),
        "DurationLiteral" => {
            let part = |part: &Json| bare(&part["magnitude"]) + &bare(&part["unit"]);
            converted(
                "duration",
                &items(&node["values"]).iter().map(part).collect::<String>().into(),
            )
        }
        "UnaryExpression" if node["operator"] == "-" => {
            format!("-({})", expression(&node["argument"])?)
        }
        "UnaryExpression" if node["operator"] == "+" => expression(&node["argument"])?,
        "ParenExpression" => expression(&node["expression"])?,
        "Identifier" => name(node)?.into(),
        "CallExpression" if items(&node["arguments"]).is_empty() => {
            format!("{}()", name(&node["callee"])?)
        }
        "ArrayExpression" => format!("[{}]", listed(items(&node["elements"]), expression)?),
        "ObjectExpression" => {
            let property = |property: &Json| {
                let key = property["key"].get("name").unwrap_or(&property["key"]["value"]);
                Ok(format!("{}: {}", quoted(&bare(key)), expression(&property["value"])?))
            };
            format!("{{{}}}", listed(items(&node["properties"]), property)?)
        }
        other => {
            return Err(Refusal::invalid(format!("extern cannot hold a node of type \"{other}\"")));
        }
    })
}

fn name(identifier: &Json) -> Result<&str, Refusal> {
    let name = identifier["name"].as_str().filter(|name| is_identifier(name));
    name.ok_or_else(|| Refusal::invalid(format!("extern has {identifier} where a name belongs")))
}

/// Text stays within its quotes, and Flux reads it as a number or a time.
fn converted(function: &str, text: &Json) -> String {
    format!("{function}(v: {})", quoted(&bare(text)))
}

fn float_literal(float: f64) -> String {
    if float.fract() == 0.0 { format!("{float}.0") } else { float.to_string() }
}

fn bare(json: &Json) -> String {
    json.as_str().map_or_else(|| json.to_string(), String::from)
}

fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

fn listed<T>(items: impl IntoIterator<Item = T>, write: impl Fn(T) -> Written) -> Written {
    Ok(items.into_iter().map(write).collect::<Result<Vec<_>, _>>()?.join(", "))
}
