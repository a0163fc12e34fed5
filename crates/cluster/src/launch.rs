//! Puts network boundaries between stages, and has the library start them.

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::prelude::SessionConfig;
use datafusion_distributed::{
    DistributedExec, DistributedExt, DistributedLeafExec, NetworkBoundary, NetworkCoalesceExec,
    NetworkShuffleExec, RouteTasksEvent, RouteTasksEventResponse,
};
use thalweg::workers::Stage;
use url::Url;
use uuid::Uuid;

use crate::channels::Channels;
use crate::lanes::by_lane;
use crate::nodes::{Codec, Node};

/// TUNING: what a receiver takes from one sender before it is asked for.
const READ_AHEAD_BYTES: usize = 2 << 20;

/// The `nth` task of every stage goes to the `nth` of `workers`.
pub fn launch(
    stage: Stage,
    workers: Vec<Url>,
    channels: Channels,
) -> Result<SendableRecordBatchStream> {
    let mut query = Query { id: Uuid::new_v4(), workers: workers.len(), stages: 0 };
    let gather = NetworkCoalesceExec::try_new(query.plan(stage)?, workers.len(), 1)?;
    let plan =
        DistributedExec::new(Arc::new(CoalescePartitionsExec::new(query.numbered(&gather)?)));
    let route = move |_: RouteTasksEvent| Some(Ok(RouteTasksEventResponse::new(workers.clone())));
    let config = SessionConfig::new()
        .with_distributed_user_codec(Codec)
        .with_distributed_channel_resolver(channels)
        .with_distributed_route_tasks_handler(route)
        .with_distributed_worker_connection_buffer_budget_bytes(READ_AHEAD_BYTES)?
        // Frames are narrow already, and carry their stages' own figures.
        .with_distributed_compression(None)?
        .with_distributed_metrics_collection(false)?;
    plan.execute(0, Arc::new(TaskContext::default().with_session_config(config)))
}

struct Query {
    id: Uuid,
    workers: usize,
    stages: usize,
}

impl Query {
    fn plan(&mut self, Stage { tasks, inputs }: Stage) -> Result<Arc<dyn ExecutionPlan>> {
        let tasks: Vec<Arc<dyn ExecutionPlan>> =
            tasks.into_iter().map(|task| Arc::new(Node::Task(task)) as _).collect();
        let mut children =
            vec![Arc::new(DistributedLeafExec::try_new(tasks[0].clone(), tasks)?) as _];
        for input in inputs {
            // The library multiplies the one partition by the number of workers.
            let routed = RepartitionExec::try_new(self.plan(input)?, by_lane(1))?;
            let shuffle = NetworkShuffleExec::try_new(Arc::new(routed), self.workers)?;
            children.push(self.numbered(&shuffle)?);
        }
        Ok(Arc::new(Node::Stage(children)))
    }

    /// The library's planner would do this too, but it keeps a stage from a worker that is alone.
    fn numbered(&mut self, boundary: &dyn NetworkBoundary) -> Result<Arc<dyn ExecutionPlan>> {
        let mut stage = boundary.input_stage().clone();
        if let datafusion_distributed::Stage::Local(stage) = &mut stage {
            self.stages += 1;
            (stage.query_id, stage.num) = (self.id, self.stages);
        }
        Ok(boundary.with_input_stage(stage)?)
    }
}
