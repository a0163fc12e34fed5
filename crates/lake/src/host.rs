//! What a lake needs from the engine that runs it.

use std::sync::Arc;

use thalweg_exec::{Executor, QueryContext};
use thalweg_plan::{Field, Result};
use thalweg_vector::{Batch, Vector};

use crate::Clustering;

/// The statement that is running.
pub trait Host {
    fn executor(&self) -> &Executor;

    fn query(&self) -> Arc<QueryContext>;

    /// Compiles SQL expressions over rows of `fields`.
    fn compile(&self, fields: &[Field], expressions: &[&str]) -> Result<RowFunction>;

    /// Reads an ORDER BY list, or `zorder(a, b, ...)`.
    fn parse_order(&self, text: &str) -> Result<Clustering>;
}

/// Gives the values of some expressions for each row.
pub type RowFunction = Arc<dyn Fn(&Batch) -> Result<Vec<Vector>> + Send + Sync>;
