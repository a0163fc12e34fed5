//! The aggregating half of a groupjoin.
//!
//! The join's lookup is the only one by key. Rows are grouped by the number of the build row that it
//! found, which indexes an array, and a group's columns are fetched from that row at the end.

use thalweg_plan::physical::{NodeId, Numbering};
use thalweg_plan::{AggregateCall, ColumnId, ColumnSet, Grouping, Result};
use thalweg_vector::Batch;

use crate::layout::Layout;
use crate::operators::Stages;
use crate::pipeline::Pipeline;
use crate::profile::Meter;

impl Stages {
    pub(super) fn group_join(
        &mut self,
        id: NodeId,
        Numbering { number, fetched }: &Numbering,
        aggregates: &[(ColumnId, AggregateCall)],
    ) -> Result<Pipeline> {
        let fetched: Vec<ColumnId> = fetched.iter().map(|(column, _)| *column).collect();
        let mut aggregates = aggregates.to_vec();
        aggregates.retain(|(column, _)| !fetched.contains(column));
        let computed = Layout::new([*number].into_iter().chain(aggregates.iter().map(|it| it.0)));
        let all = Layout::new(computed.columns().iter().copied().chain(fetched));
        let output = self.output_positions(id, &all)?;

        let by_number = Grouping::By(ColumnSet::of(*number));
        let (aggregation, rows) = self.aggregation(id, &by_number, &aggregates, &computed)?;
        // A join that can return no row does not get as far as to leave its build side.
        let Some(build) = self.numbered.remove(number) else { return Ok(Pipeline::default()) };
        Ok(self.aggregate_by_key(id, aggregation, rows)?.then(Meter::default(), move || {
            let (build, output) = (build.clone(), output.clone());
            move |mut groups: Batch| {
                groups.columns.extend(build.fetch(&groups.columns[0]).columns);
                Ok(groups.project(&output))
            }
        }))
    }
}
