//! Small builders of operators.

use foldhash::HashMap;
use thalweg_plan::{
    AggregateCall, ColumnId, ColumnSet, Comparison, DataType, Frame, FrameBound, FrameUnit,
    Grouping, Ir, JoinKind, Rel, RelId, Result, ScalarId, SortKey, SortOrder, Value, WindowCall,
};

use super::{Binder, Output};

/// Turns expressions into columns, for the operators that read only columns.
pub(super) struct Projection {
    input: RelId,
    computed: Vec<(ColumnId, ScalarId)>,
    known: HashMap<ScalarId, ColumnId>,
}

impl Projection {
    pub fn over(input: RelId) -> Projection {
        Projection { input, computed: Vec::new(), known: HashMap::default() }
    }

    /// A column that holds `value`, which is new only if there is none yet.
    pub fn column(&mut self, ir: &mut Ir, name: &str, value: ScalarId) -> ColumnId {
        let own =
            ir.scalars.as_column(value).filter(|&id| ir.output_columns(self.input).contains(id));
        own.or_else(|| self.known.get(&value).copied()).unwrap_or_else(|| self.add(ir, name, value))
    }

    /// A different column for each value, as an [`Output`] needs.
    pub fn columns(
        &mut self,
        ir: &mut Ir,
        values: impl IntoIterator<Item = (String, ScalarId)>,
    ) -> Vec<(String, ColumnId)> {
        let mut used = ColumnSet::new();
        let column = |(name, value): (String, ScalarId)| {
            let mut column = self.column(ir, &name, value);
            if used.contains(column) {
                column = self.add(ir, &name, value);
            }
            used.insert(column);
            (name, column)
        };
        values.into_iter().map(column).collect()
    }

    fn add(&mut self, ir: &mut Ir, name: &str, value: ScalarId) -> ColumnId {
        let column = ir.scalars.new_column(name, ir.scalars.ty(value).clone());
        self.define(column, value);
        column
    }

    pub fn define(&mut self, column: ColumnId, value: ScalarId) {
        self.computed.push((column, value));
        self.known.entry(value).or_insert(column);
    }

    /// The input with the new columns.
    pub fn beside_input(self, ir: &mut Ir) -> RelId {
        let kept = ir.output_columns(self.input).clone();
        self.keeping(ir, kept)
    }

    /// The new columns, with those of `wanted` that the input has.
    pub fn keeping(self, ir: &mut Ir, mut wanted: ColumnSet) -> RelId {
        let Projection { input, computed, .. } = self;
        wanted.intersect_with(ir.output_columns(input));
        if computed.is_empty() && wanted == *ir.output_columns(input) {
            return input;
        }
        ir.add(Rel::Project { input, kept: wanted, computed })
    }
}

pub(super) fn ascending(column: ColumnId) -> Vec<SortKey> {
    vec![SortKey { column, order: SortOrder::default() }]
}

impl Binder<'_> {
    /// Just these named values of each row.
    pub(super) fn project(
        &mut self,
        input: RelId,
        values: impl IntoIterator<Item = (String, ScalarId)>,
    ) -> Output {
        let mut projection = Projection::over(input);
        let columns = projection.columns(&mut self.ir, values);
        let rel = projection.keeping(&mut self.ir, columns.iter().map(|(_, id)| *id).collect());
        Output { rel, columns }
    }

    /// The input and a column of it that holds `value`.
    pub(super) fn extend(
        &mut self,
        input: RelId,
        name: &str,
        value: ScalarId,
    ) -> (RelId, ColumnId) {
        let mut projection = Projection::over(input);
        let column = projection.column(&mut self.ir, name, value);
        (projection.beside_input(&mut self.ir), column)
    }

    /// Casts each column to its type.
    pub(super) fn conform(&mut self, output: Output, types: &[DataType]) -> Output {
        let cast = |((name, column), ty)| {
            let value = self.ir.scalars.column(column);
            (name, self.cast(value, ty))
        };
        let values: Vec<_> = output.columns.into_iter().zip(types).map(cast).collect();
        self.project(output.rel, values)
    }

    pub(super) fn types_of(&self, output: &Output) -> Vec<DataType> {
        output.columns.iter().map(|(_, id)| self.column_type(*id).clone()).collect()
    }

    /// There is at least one row, and in each column all values have one type.
    pub(super) fn values(&mut self, names: Vec<String>, rows: Vec<Vec<ScalarId>>) -> Output {
        let column = |(name, &first): (String, &ScalarId)| {
            let id = self.ir.scalars.new_column(&name, self.ty(first).clone());
            (name, id)
        };
        let columns: Vec<_> = names.into_iter().zip(&rows[0]).map(column).collect();
        let ids = columns.iter().map(|(_, id)| *id).collect();
        Output { rel: self.ir.add(Rel::Values { columns: ids, rows }), columns }
    }

    /// One row of no columns.
    pub(super) fn unit(&mut self) -> RelId {
        self.values(Vec::new(), vec![Vec::new()]).rel
    }

    pub(super) fn filter(&mut self, input: RelId, predicate: ScalarId) -> RelId {
        self.ir.add(Rel::Filter { input, predicates: self.conjuncts(predicate) })
    }

    pub(super) fn join(
        &mut self,
        kind: JoinKind,
        left: RelId,
        right: RelId,
        on: Vec<ScalarId>,
    ) -> RelId {
        self.ir.add(Rel::Join { kind, left, right, on })
    }

    pub(super) fn sort(&mut self, input: RelId, ordering: Vec<SortKey>) -> RelId {
        if ordering.is_empty() { input } else { self.ir.add(Rel::Sort { input, ordering }) }
    }

    pub(super) fn sort_by(&mut self, input: RelId, column: ColumnId) -> RelId {
        self.sort(input, ascending(column))
    }

    pub(super) fn distinct(&mut self, input: RelId, columns: ColumnSet) -> RelId {
        self.ir.add(Rel::Aggregate {
            input,
            grouping: Grouping::By(columns),
            aggregates: Vec::new(),
        })
    }

    /// Adds `row_number` or `count`, over whole partitions.
    pub(super) fn number_rows(
        &mut self,
        input: RelId,
        function: &str,
        partition: ColumnSet,
        ordering: Vec<SortKey>,
    ) -> (RelId, ColumnId) {
        let column = self.ir.scalars.new_column(function, DataType::BigInt);
        let frame = Frame { unit: FrameUnit::Rows, end: FrameBound::Unbounded, ..Frame::DEFAULT };
        let call = AggregateCall::new(function, Vec::new());
        let calls = vec![(column, WindowCall { call, frame, ignore_nulls: false })];
        (self.ir.add(Rel::Window { input, partition, ordering, calls }), column)
    }

    /// Numbers the rows from one, in their order.
    pub(super) fn with_ordinality(&mut self, input: RelId) -> (RelId, ColumnId) {
        self.number_rows(input, "row_number", ColumnSet::new(), Vec::new())
    }

    /// The first row of each partition.
    pub(super) fn first_of_each(
        &mut self,
        input: RelId,
        partition: ColumnSet,
        ordering: Vec<SortKey>,
    ) -> Result<RelId> {
        let (numbered, number) = self.number_rows(input, "row_number", partition, ordering);
        let number = self.ir.scalars.column(number);
        let one = self.ir.scalars.literal(Value::Int(1), DataType::BigInt);
        let is_first = self.compare(Comparison::Eq, number, one)?;
        Ok(self.filter(numbered, is_first))
    }
}
