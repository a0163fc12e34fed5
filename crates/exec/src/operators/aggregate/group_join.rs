//! The aggregating half of a groupjoin.
//!
//! The join's lookup is the only one by key. Rows are grouped by the number of the build row that it
//! found, which indexes an array, and a group's columns are fetched from that row at the end.

use thalweg_plan::physical::{JoinKey, NodeId, Numbering};
use thalweg_plan::{AggregateCall, ColumnId, ColumnSet, Grouping, Result};
use thalweg_vector::Batch;

use crate::layout::Layout;
use crate::operators::Stages;
use crate::operators::join::{DiskJoin, NumberedRows};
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
        let all = Layout::new(computed.columns().iter().chain(&fetched).copied());
        let output = self.output_positions(id, &all)?;

        let by_number = Grouping::By(ColumnSet::of(*number));
        let (aggregation, rows) = self.aggregation(id, &by_number, &aggregates, &computed)?;
        // A join that can return no row does not get as far as to leave its build side.
        let Some(build) = self.numbered.remove(number) else { return Ok(Pipeline::default()) };
        let groups = self.aggregate_by_key(id, aggregation, rows)?;
        let build = match build {
            NumberedRows::Memory(build) => build,
            NumberedRows::Disk(rows) => {
                // The rows cannot be fetched one by one, so they are joined to the groups.
                let mut scalars = self.plan.scalars.clone();
                let key = JoinKey {
                    probe: *number,
                    build: scalars.copy_column(*number),
                    nulls_match: false,
                };
                let sides =
                    [computed.columns().to_vec(), fetched.into_iter().chain([key.build]).collect()];
                let join = DiskJoin::on(scalars, key, sides, self.plan[id].output.clone());
                return self.join_on_disk(id, join, groups.interim(), self.reread(id, &rows, true));
            }
        };
        Ok(groups.then(Meter::default(), move || {
            let (build, output) = (build.clone(), output.clone());
            move |mut groups: Batch| {
                groups.columns.extend(build.fetch(&groups.columns[0]).columns);
                Ok(groups.project(&output))
            }
        }))
    }
}
