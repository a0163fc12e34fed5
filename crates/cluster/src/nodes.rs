//! Our stages as DataFusion execution plans, and their way over the wire.
//!
//! A stage's first child holds its task, and is another on each worker. The others are the network
//! boundaries that feed it.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Waker};
use std::time::Duration;

use datafusion::arrow::buffer::Buffer;
use datafusion::common::internal_err;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties,
};
use datafusion_distributed::DistributedTaskContext;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use thalweg::Database;
use thalweg::workers::Frames;
use tokio::runtime::Handle;

use crate::lanes::{self, Lanes, SCHEMA};
use crate::lease::Lease;
use crate::{external, transport_error};

/// The library forgets a task that nobody has asked for in ten minutes, and a stage asks for a probe
/// side only once its builds have ended. So after this long it asks ahead.
const LONGEST_UNASKED: Duration = Duration::from_secs(4 * 60);

/// One partition, since a stage uses all threads by itself. It claims to be unbounded, or the
/// shuffle would hold frames back to make batches of many.
static PROPERTIES: LazyLock<Arc<PlanProperties>> = LazyLock::new(|| {
    Arc::new(PlanProperties::new(
        EquivalenceProperties::new(SCHEMA.clone()),
        Partitioning::UnknownPartitioning(1),
        EmissionType::Incremental,
        Boundedness::Unbounded { requires_infinite_memory: false },
    ))
});

#[derive(Debug)]
pub enum Node {
    Task(Buffer),
    Stage(Vec<Arc<dyn ExecutionPlan>>),
}

impl ExecutionPlan for Node {
    fn name(&self) -> &str {
        match self {
            Node::Task(_) => "ThalwegTask",
            Node::Stage(_) => "ThalwegStage",
        }
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &PROPERTIES
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        match self {
            Node::Task(_) => Vec::new(),
            Node::Stage(children) => children.iter().collect(),
        }
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(if children.is_empty() { self } else { Arc::new(Node::Stage(children)) })
    }

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let children = self.children();
        let Some(Node::Task(task)) = children.first().and_then(|it| it.downcast_ref()) else {
            return internal_err!("a stage has no task");
        };
        let config = context.session_config();
        let (Some(database), Some(lease)) =
            (config.get_extension::<Database>(), config.get_extension::<Lease>())
        else {
            return internal_err!("only workers run stages");
        };
        let lanes = Lanes::new(DistributedTaskContext::from_ctx(&context).task_count)?;
        let inputs =
            children[1..].iter().map(|input| input.execute(0, context.clone()).map(frames));
        let sent = database.start_task(task.clone(), inputs.collect::<Result<_>>()?);
        let batches = sent.take_until(lease.0.clone()).map(move |sent| {
            let (receiver, frame) = sent.map_err(external)?;
            lanes.wrap(receiver, frame)
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(SCHEMA.clone(), batches)))
    }
}

/// The frames in `batches`, for the engine's threads to poll. It must be called on the runtime.
pub fn frames(batches: SendableRecordBatchStream) -> Frames {
    let batches = batches.map_err(|error| transport_error(&error).within("between workers"));
    let each = batches.map_ok(|batch| stream::iter(lanes::unwrap(&batch)).map(Ok));
    let frames = Arc::new(Mutex::new((each.try_flatten().peekable(), false)));
    let (unasked, runtime) = (Arc::downgrade(&frames), Handle::current());
    let reminder = SpawnedTask::spawn(async move {
        tokio::time::sleep(LONGEST_UNASKED).await;
        let Some(frames) = unasked.upgrade() else { return };
        if let (frames, false) = &mut *frames.lock() {
            let _ = Pin::new(frames).poll_peek(&mut Context::from_waker(Waker::noop()));
        }
    });
    Box::pin(stream::poll_fn(move |context| {
        let (_entered, _ends_with_the_stream) = (runtime.enter(), &reminder);
        let (frames, is_asked) = &mut *frames.lock();
        *is_asked = true;
        frames.poll_next_unpin(context)
    }))
}

impl DisplayAs for Node {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Debug)]
pub struct Codec;

impl PhysicalExtensionCodec for Codec {
    fn try_decode(
        &self,
        bytes: &[u8],
        children: &[Arc<dyn ExecutionPlan>],
        _: &TaskContext,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(match children {
            [] => Node::Task(bytes.into()),
            _ => Node::Stage(children.to_vec()),
        }))
    }

    fn try_encode(
        &self,
        node: Arc<dyn ExecutionPlan>,
        bytes: &mut Vec<u8>,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        match node.downcast_ref() {
            Some(Node::Task(task)) => bytes.extend_from_slice(task),
            Some(Node::Stage(_)) => {}
            None => return internal_err!("{} is not a node of ours", node.name()),
        }
        Ok(())
    }
}
