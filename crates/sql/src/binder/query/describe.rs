use crate::ast::*;
use crate::binder::{Binder, Output, unsupported};
use thalweg_plan::Result;
impl Binder<'_> {
    pub(super) fn describe(&mut self, _: &Query) -> Result<Output> {
        Err(unsupported("DESCRIBE"))
    }
    pub(super) fn summarize(&mut self, _: &Query) -> Result<Output> {
        Err(unsupported("SUMMARIZE"))
    }
}
