//! Where streams come from.

mod annotated;
mod csv;
mod databases;
mod generated;

use thalweg_plan::{Constant, Result, TableCall};

use super::Package;
use crate::interpreter::Interpreter;
use crate::lower::Part;

pub const PACKAGES: &[&[Package]] = &[csv::PACKAGES, databases::PACKAGES, generated::PACKAGES];

/// Scans what one of the database's table functions returns.
fn scan_of(
    cx: &Interpreter,
    name: &str,
    texts: &[&str],
    options: Vec<(&str, Constant)>,
) -> Result<Part> {
    let mut call = TableCall::new(name, texts.iter().map(|text| Constant::text(text)).collect());
    call.options = options.into_iter().map(|(name, value)| (name.into(), value)).collect();
    Ok(Part::scan(cx, cx.host.call_table_function(&call)?))
}
