//! The rows that an expression is evaluated on.

use std::cell::RefCell;

use foldhash::HashMap;
use thalweg_vector::{Batch, Mask, Selection, Vector};

use super::NodeId;

/// A batch, or some rows of another frame, with the shared values found on it so far.
pub struct Frame<'a> {
    source: FrameSource<'a>,
    pub rows: usize,
    known: RefCell<HashMap<NodeId, Vector>>,
}

enum FrameSource<'a> {
    Batch(&'a Batch),
    Subset(&'a Frame<'a>, Selection),
}

impl<'a> Frame<'a> {
    pub fn new(batch: &'a Batch) -> Frame<'a> {
        Frame { source: FrameSource::Batch(batch), rows: batch.rows, known: RefCell::default() }
    }

    /// Only the columns that are then read get copied.
    pub fn subset(&'a self, rows: Mask) -> Frame<'a> {
        let selection = Selection::new(rows);
        let rows = selection.count();
        Frame { source: FrameSource::Subset(self, selection), rows, known: RefCell::default() }
    }

    pub fn column(&self, position: usize) -> Vector {
        match &self.source {
            FrameSource::Batch(batch) => batch.columns[position].clone(),
            FrameSource::Subset(whole, selection) => whole.column(position).filter(selection),
        }
    }

    pub fn recall(&self, node: NodeId) -> Option<Vector> {
        self.known.borrow().get(&node).cloned().or_else(|| match &self.source {
            FrameSource::Batch(_) => None,
            FrameSource::Subset(whole, selection) => Some(whole.recall(node)?.filter(selection)),
        })
    }

    pub fn remember(&self, node: NodeId, value: &Vector) {
        self.known.borrow_mut().insert(node, value.clone());
    }
}
