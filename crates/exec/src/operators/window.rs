use thalweg_plan::physical::NodeId;
use thalweg_plan::{ColumnId, Result, SortKey, WindowCall, bail};

use super::Stages;
use crate::pipeline::Pipeline;

impl Stages {
    pub(super) fn window(
        &mut self,
        _: NodeId,
        _: &[ColumnId],
        _: &[SortKey],
        _: &[(ColumnId, WindowCall)],
    ) -> Result<Pipeline> {
        bail!(NotImplemented, "window functions are not supported")
    }
}
