//! The `dict` package.

use std::rc::Rc;

use thalweg_flux_syntax::ast::BinaryOp;
use thalweg_plan::{Result, bail};

use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::library::Member::{self, Function};
use crate::value::{Record, Value, not_compilable};

pub const MEMBERS: &[(&str, Member)] = &[
    ("fromList", Function(from_list)),
    ("get", Function(get)),
    ("insert", Function(insert)),
    ("remove", Function(remove)),
];

type Entries = Rc<[(Value, Value)]>;

fn from_list(_: &Interpreter, args: &Arguments) -> Result<Value> {
    let entry = |pair: &Rc<Record>| match (pair.get("key"), pair.get("value")) {
        (Some(key), Some(value)) => Ok((storable(key.clone())?, value.clone())),
        _ => bail!(InvalidInput, "each pair needs a key and a value"),
    };
    let pairs = args.get::<Vec<Rc<Record>>>("pairs")?;
    Ok(Value::dict(pairs.iter().map(entry).collect::<Result<Vec<_>>>()?))
}

fn storable(key: Value) -> Result<Value> {
    match key {
        Value::Null(_) => bail!(InvalidInput, "null value cannot be used as a dictionary key"),
        Value::Varying(..) => Err(not_compilable()),
        _ => Ok(key),
    }
}

fn get(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    // TUNING: beyond this many entries, a search for each row beats a comparison with each entry.
    const MOST_COMPARED: usize = 2_000;
    let (entries, key) = (args.get::<Entries>("dict")?, args.required("key")?);
    let default = args.required("default")?;
    if key.is_known() {
        let found = entries.binary_search_by(|(own, _)| own.compare(&key));
        return Ok(found.map_or(default, |at| entries[at].1.clone()));
    }
    if entries.len() > MOST_COMPARED {
        return Err(not_compilable());
    }
    let arms = entries.iter().map(|(own, value)| {
        let is_it = cx.binary(BinaryOp::Equal, key.clone(), own.clone())?;
        Ok((cx.ir.scalar(&is_it)?, value.clone()))
    });
    cx.choose(arms.collect::<Result<_>>()?, default)
}

fn insert(_: &Interpreter, args: &Arguments) -> Result<Value> {
    let entry = (storable(args.required("key")?)?, args.required("value")?);
    Ok(Value::dict(args.get::<Entries>("dict")?.iter().cloned().chain([entry])))
}

fn remove(_: &Interpreter, args: &Arguments) -> Result<Value> {
    let (entries, key) = (args.get::<Entries>("dict")?, args.known("key")?);
    Ok(Value::Dict(entries.iter().filter(|(own, _)| own.compare(&key).is_ne()).cloned().collect()))
}
