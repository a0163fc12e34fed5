//! Foreign keys that rewrites may rely on.

use std::sync::Arc;

use super::TableId;
use crate::Table;

/// A proof that each row of `child` matches a row of `parent`, unless it has a NULL in the key.
#[derive(Clone, Debug)]
pub struct Reference {
    pub child: TableId,
    pub parent: Arc<dyn Table>,
    /// Pairs of a position in the child and one in the parent. The latter make up a key.
    pub columns: Vec<(usize, usize)>,
}
