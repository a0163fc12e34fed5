//! A database's part in a cluster, as its coordinator or as one of its workers.
//!
//! The sockets are another crate's, which a program plugs in with [`Database::enable_workers`].

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use thalweg_exec::{
    Cluster, Frames, Interrupt, Member, Outflow, Reservation, Stage, build_signature,
};
use thalweg_exec::{Recipe, start_task};
use thalweg_files::Files;
use thalweg_plan::{DataType, Error, Result, bail, error};
use thalweg_vector::Buffer;

use crate::Database;
use crate::engine::Engine;
use crate::settings::{Setting, parse_time};

/// What the settings say of the workers.
#[derive(Clone, Default)]
pub struct ClusterOptions {
    /// As the user wrote them.
    pub addresses: String,
    pub token: Option<String>,
    /// A PEM file of the authorities to trust, in place of the system's.
    pub authorities: Option<PathBuf>,
    timeout: Option<Duration>,
}

impl ClusterOptions {
    pub const USUAL_TIMEOUT: Duration = Duration::from_secs(5);

    /// How long a worker may be silent before it counts as lost.
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(ClusterOptions::USUAL_TIMEOUT)
    }
}

/// Reaches the workers, or says why it cannot.
pub type Connect = fn(&ClusterOptions) -> Result<Arc<dyn Cluster>>;

#[derive(Default)]
pub(crate) struct Workers {
    connect: Option<Connect>,
    options: ClusterOptions,
    pub cluster: Option<Arc<dyn Cluster>>,
}

/// What a worker may use to hold rows on their way to others.
pub struct TransportRoom {
    pub memory: Reservation,
    /// `None` if spilling is off.
    pub directory: Option<PathBuf>,
    pub disk_bytes: usize,
}

impl Database {
    /// Makes `SET workers` work.
    pub fn enable_workers(&self, connect: Connect) {
        self.engine().workers.write().connect = Some(connect);
    }

    /// Runs a coordinator's task with this database's threads, memory, policy and secrets.
    pub fn start_task(&self, task: Buffer, inputs: Vec<Frames>) -> Outflow {
        let (engine, files) = (self.engine(), self.engine().files.clone());
        let open = move |recipe: &Recipe| match &*recipe.format {
            Files::RECIPE_FORMAT => files.open_recipe(recipe),
            thalweg_lake::data::RECIPE_FORMAT => thalweg_lake::data::open_recipe(&files, recipe),
            other => bail!(Internal, "no table has the format \"{other}\""),
        };
        start_task(task, inputs, engine.executor(), engine.memory.clone(), Box::new(open))
    }

    /// Sets a part of the memory limit aside, for as long as the result is kept.
    pub fn room_for_transport(&self) -> Result<TransportRoom> {
        const MOST_BYTES: usize = 1 << 30;
        let (budget, space) = (&self.engine().memory, self.engine().memory.spill_space());
        let mut memory = budget.reservation("the rows on their way to other workers");
        memory.grow((budget.limit() / 8).min(MOST_BYTES))?;
        Ok(TransportRoom { memory, directory: space.directory(), disk_bytes: space.limit() })
    }

    /// Whether [`restrict`](Self::restrict) lets statements connect to `host`.
    pub fn check_host(&self, host: &str) -> Result<()> {
        self.engine().files.check_host(host)
    }
}

/// If any of the workers cannot be reached, the earlier ones stay.
fn set_addresses(engine: &Engine, addresses: &str) -> Result<()> {
    let (connect, options) = {
        let workers = engine.workers.read();
        (workers.connect, ClusterOptions { addresses: addresses.into(), ..workers.options.clone() })
    };
    let cluster = match connect {
        _ if addresses.is_empty() => None,
        Some(connect) => Some(connect(&options)?),
        None => return Err(missing_feature()),
    };
    let mut workers = engine.workers.write();
    (workers.options.addresses, workers.cluster) = (options.addresses, cluster);
    Ok(())
}

pub fn missing_feature() -> Error {
    let error = error!(NotImplemented, "this build has no support for workers");
    error.with_hint("build it with --features cluster")
}

pub(crate) const WORKERS: Setting = Setting {
    name: "workers",
    ty: DataType::Varchar,
    description: "The workers that take part in large queries, as host:port,host:port",
    get: |_, engine| engine.workers.read().options.addresses.clone(),
    set: |_, engine, value| set_addresses(engine, value.unwrap_or_default()),
};

pub(crate) const TOKEN: Setting = Setting {
    name: "worker_token",
    ty: DataType::Varchar,
    description: "The secret that the next SET workers shows them, in place of THALWEG_TOKEN",
    get: |_, engine| engine.workers.read().options.token.as_ref().map_or("", |_| "redacted").into(),
    set: |_, engine, value| {
        engine.workers.write().options.token = value.map(String::from);
        Ok(())
    },
};

pub(crate) const AUTHORITIES: Setting = Setting {
    name: "worker_tls_ca",
    ty: DataType::Varchar,
    description: "A PEM file that the next SET workers checks their certificates against",
    get: |_, engine| {
        engine.workers.read().options.authorities.clone().unwrap_or_default().display().to_string()
    },
    set: |_, engine, value| {
        engine.workers.write().options.authorities =
            value.filter(|it| !it.is_empty()).map(PathBuf::from);
        Ok(())
    },
};

pub(crate) const TIMEOUT: Setting = Setting {
    name: "worker_timeout",
    ty: DataType::Varchar,
    description: "How long the workers of the next SET workers may be silent",
    get: |_, engine| format!("{}ms", engine.workers.read().options.timeout().as_millis()),
    set: |_, engine, value| {
        let timeout = value.map(parse_time).transpose()?;
        if timeout.is_some_and(|it| !(1..=3_600_000).contains(&it.as_millis())) {
            bail!(InvalidInput, "expected a time from 1ms to 1h");
        }
        engine.workers.write().options.timeout = timeout;
        Ok(())
    },
};
