//! What a writer's statistics really promise.

use parquet::basic::ColumnOrder;
use parquet::file::metadata::ColumnChunkMetaData;
use thalweg_plan::{Bounds, Value};

use super::footer::Footer;
use super::page::plain::{Fixed, Layout};
use super::schema::StoredField;

/// The statistics of a row group or a page, as they are stored.
pub(super) struct Stored<'a> {
    pub min: Option<&'a [u8]>,
    pub max: Option<&'a [u8]>,
    /// Whether they are in the deprecated fields, for which every type was compared as signed.
    pub is_legacy: bool,
    pub nulls: Option<u64>,
    pub rows: u64,
}

/// What a footer says of one primitive column, over all row groups.
#[derive(Debug)]
pub struct LeafStatistics {
    /// In the file.
    pub bytes: u64,
    /// Under a list, each list that is empty or NULL counts as a NULL value.
    pub values: u64,
    pub nulls: Option<u64>,
    /// Unlike all other bounds, these leave NaN out.
    pub bounds: Bounds,
}

impl<'a> Stored<'a> {
    fn of(leaf: &'a ColumnChunkMetaData) -> Stored<'a> {
        let statistics = leaf.statistics();
        Stored {
            min: statistics.and_then(|statistics| statistics.min_bytes_opt()),
            max: statistics.and_then(|statistics| statistics.max_bytes_opt()),
            is_legacy: statistics.is_some_and(|statistics| statistics.is_min_max_deprecated()),
            nulls: statistics.and_then(|statistics| statistics.null_count_opt()),
            rows: leaf.num_values() as u64,
        }
    }
}

impl Footer {
    pub fn group_bounds(&self, group: usize, column: usize) -> Bounds {
        self.bounds(column, &Stored::of(self.leaf(group, column)))
    }

    pub fn bounds(&self, column: usize, stored: &Stored) -> Bounds {
        let mut bounds = self.bounds_but_for_nan(&self.columns[column].field, stored);
        // Writers leave NaN out, and here it is the greatest value.
        bounds.max.take_if(|max| matches!(max, Value::Float(_)));
        bounds
    }

    /// Whether every row group's bounds on a column are values that occur in it.
    pub fn has_exact_bounds(&self, column: usize) -> bool {
        let is_exact = |leaf: &ColumnChunkMetaData| {
            let Stored { nulls, rows, .. } = Stored::of(leaf);
            rows == 0
                || nulls == Some(rows)
                || leaf.statistics().is_some_and(|it| it.min_is_exact() && it.max_is_exact())
        };
        self.chunks_of(&self.columns[column].field).all(is_exact)
    }

    pub fn leaf_statistics(&self, field: &StoredField) -> LeafStatistics {
        let stored = || self.chunks_of(field).map(Stored::of).filter(|stored| stored.rows > 0);
        let each = stored().map(|stored| self.bounds_but_for_nan(field, &stored));
        LeafStatistics {
            bytes: self.chunks_of(field).map(|leaf| leaf.compressed_size().max(0) as u64).sum(),
            values: stored().map(|stored| stored.rows).sum(),
            nulls: stored().map(|stored| stored.nulls).sum(),
            bounds: each.reduce(|all, group| all.union(&group)).unwrap_or_default(),
        }
    }

    fn chunks_of(&self, field: &StoredField) -> impl Iterator<Item = &ColumnChunkMetaData> {
        self.metadata.row_groups().iter().map(|group| group.column(field.leaf))
    }

    fn bounds_but_for_nan(&self, field: &StoredField, stored: &Stored) -> Bounds {
        let (leaf, Some(layout)) = (field.leaf, field.layout) else { return Bounds::default() };
        let is_required =
            self.metadata.file_metadata().schema_descr().columns()[leaf].max_def_level() == 0;
        let is_ordered = self.has_known_order(leaf, layout, stored.is_legacy);
        let value = |bytes: Option<&[u8]>| layout.value(bytes.filter(|_| is_ordered)?);
        let is_nan = |value: &Option<Value>| matches!(value, Some(Value::Float(x)) if x.is_nan());
        // A truncated string is still a bound: writers round the greatest up.
        let (min, max) = match (value(stored.min), value(stored.max)) {
            (min, max) if is_nan(&min) || is_nan(&max) => (None, None),
            (Some(min), Some(max)) if min.compare(&max).is_gt() => (None, None),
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
