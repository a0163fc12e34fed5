use crate::ast::*;
use crate::binder::{Binder, Output, unsupported};
use thalweg_plan::Result;
impl Binder<'_> {
    pub(super) fn pivot(&mut self, _: &Pivot) -> Result<Output> {
        Err(unsupported("PIVOT"))
    }
    pub(super) fn unpivot(&mut self, _: &Unpivot) -> Result<Output> {
        Err(unsupported("UNPIVOT"))
    }
}
