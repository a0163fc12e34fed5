//! Window function calls and their frames.

use serde::{Deserialize, Serialize};

use super::{AggregateCall, ColumnId};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WindowCall {
    /// An aggregate, or a function such as `rank` or `lag` that exists only over a window.
    pub call: AggregateCall,
    pub frame: Frame,
    pub ignore_nulls: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub unit: FrameUnit,
    pub start: FrameBound,
    pub end: FrameBound,
    pub exclusion: FrameExclusion,
}

impl Frame {
    /// From the start of the partition to the current row's last peer.
    pub const DEFAULT: Frame = Frame {
        unit: FrameUnit::Range,
        start: FrameBound::Unbounded,
        end: FrameBound::CurrentRow,
        exclusion: FrameExclusion::NoOthers,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FrameUnit {
    Rows,
    Groups,
    Range,
}

/// For ROWS and GROUPS a bound's column is a BIGINT distance. For RANGE it is the boundary itself
/// (the ordering column plus or minus the offset), of the same type as the ordering column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FrameBound {
    Unbounded,
    Preceding(ColumnId),
    CurrentRow,
    Following(ColumnId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FrameExclusion {
    NoOthers,
    CurrentRow,
    Group,
    Ties,
}

impl WindowCall {
    pub fn columns_read(&self) -> impl Iterator<Item = ColumnId> + '_ {
        let bounds =
            [self.frame.start, self.frame.end].into_iter().filter_map(|bound| match bound {
                FrameBound::Preceding(column) | FrameBound::Following(column) => Some(column),
                FrameBound::Unbounded | FrameBound::CurrentRow => None,
            });
        self.call.columns_read().chain(bounds)
    }
}
