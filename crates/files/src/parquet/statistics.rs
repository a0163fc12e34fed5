//! What a writer's statistics really promise.

use parquet::basic::ColumnOrder;
use thalweg_plan::{Bounds, Value};

use super::footer::Footer;
use super::page::plain::{Fixed, Layout};

/// The statistics of a row group or a page, as they are stored.
pub(super) struct Stored<'a> {
    pub min: Option<&'a [u8]>,
    pub max: Option<&'a [u8]>,
    /// Whether they are in the deprecated fields, for which every type was compared as signed.
    pub is_legacy: bool,
    pub nulls: Option<u64>,
    pub rows: u64,
}

impl Footer {
    pub fn group_bounds(&self, group: usize, column: usize) -> Bounds {
        if !self.columns[column].is_flat {
            return Bounds::default();
        }
        let leaf = self.leaf(group, column);
        let statistics = leaf.statistics();
        let stored = Stored {
            min: statistics.and_then(|statistics| statistics.min_bytes_opt()),
            max: statistics.and_then(|statistics| statistics.max_bytes_opt()),
            is_legacy: statistics.is_some_and(|statistics| statistics.is_min_max_deprecated()),
            nulls: statistics.and_then(|statistics| statistics.null_count_opt()),
            rows: leaf.num_values() as u64,
        };
        self.bounds(column, &stored)
    }

    /// For a flat column.
    pub fn bounds(&self, column: usize, stored: &Stored) -> Bounds {
        let (leaf, layout) = (self.columns[column].leaves.start, self.columns[column].layout);
        let Some(layout) = layout else { return Bounds::default() };
        let is_required =
            self.metadata.file_metadata().schema_descr().columns()[leaf].max_def_level() == 0;
        let is_ordered = self.has_known_order(leaf, layout, stored.is_legacy);
        let value = |bytes: Option<&[u8]>| layout.value(bytes.filter(|_| is_ordered)?);
        let is_nan = |value: &Option<Value>| matches!(value, Some(Value::Float(x)) if x.is_nan());
        // A truncated string is still a bound: writers round the greatest up.
        let (min, max) = match (value(stored.min), value(stored.max)) {
            (min, max) if is_nan(&min) || is_nan(&max) => (None, None),
            (Some(min), Some(max)) if min.compare(&max).is_gt() => (None, None),
            // Writers leave NaN out, and here it is the greatest value.
            (min, Some(Value::Float(_))) => (min, None),
            ends => ends,
        };
        Bounds {
            always_null: !is_required && stored.rows > 0 && stored.nulls == Some(stored.rows),
            never_null: is_required || stored.nulls == Some(0),
            min,
            max,
        }
    }

    /// Whether the writer found the least and greatest values by our order.
    fn has_known_order(&self, leaf: usize, layout: Layout, is_legacy: bool) -> bool {
        use Fixed::*;
        let file = self.metadata.file_metadata();
        let order = file.column_orders().and_then(|orders| orders.get(leaf));
        let is_declared = !is_legacy && matches!(order, Some(ColumnOrder::TYPE_DEFINED_ORDER(_)));
        match layout {
            _ if order == Some(&ColumnOrder::UNKNOWN) => false,
            Layout::Fixed(Int96 | Interval) => false,
            Layout::Boolean | Layout::Fixed(I32 | I64 | F32 | F64 | Millis | Nanos) => true,
            // Before it took Arrow's name, this writer compared decimals as signed bytes.
            Layout::Fixed(BigEndian(_)) => {
                is_declared && !file.created_by().is_some_and(|by| by.starts_with("parquet-cpp v"))
            }
            Layout::Fixed(U32 | U64 | Uuid) | Layout::Bytes { .. } => is_declared,
        }
    }
}
