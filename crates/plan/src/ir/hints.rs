//! What a user demands of a query's plan. A hint that cannot be followed is an error.

use std::ops::Range;

use super::{ColumnSet, TableId};
use crate::Span;
use crate::physical::JoinMethod;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hints {
    /// Tables to read as they are, and through no other index, each with the positions of the
    /// columns that it is sorted by.
    pub scans: Vec<(TableId, Vec<usize>)>,
    /// Tables to read through an index that is a copy, each with the name of that.
    pub copies: Vec<(TableId, String)>,
    /// Each comes after those for the joins within its sides.
    pub joins: Vec<JoinHint>,
}

/// Two parts of a query that are to be joined to each other before anything else.
#[derive(Clone, Debug, PartialEq)]
pub struct JoinHint {
    pub sides: [Extent; 2],
    /// Columns of other parts, which must not be joined to either side before.
    pub later: ColumnSet,
    /// A hash join builds the second side, and a lookup join looks rows up in it.
    pub method: Option<JoinMethod>,
    pub span: Option<Span>,
}

/// A part of a query, known by what it introduces, since its operators do not survive rewriting.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extent {
    pub columns: ColumnSet,
    pub tables: Vec<TableId>,
}

impl Extent {
    /// The columns and tables whose ids are in these ranges.
    pub fn new(columns: Range<usize>, tables: Range<usize>) -> Extent {
        Extent {
            columns: columns.map(|id| super::ColumnId(id as u32)).collect(),
            tables: tables.map(|id| TableId(id as u32)).collect(),
        }
    }

    pub fn add(&mut self, other: &Extent) {
        self.columns.union_with(&other.columns);
        self.tables.extend(&other.tables);
    }
}
