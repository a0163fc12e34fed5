//! The normalizing constructors of relations, and ways to rebuild a tree through them.

use crate::prelude::*;

impl Memo<'_> {
    /// The group of `rel`'s normal form. It returns at least the columns that `rel` does.
    pub fn build(&mut self, mut rel: Rel) -> RelId {
        match &mut rel {
            Rel::Filter { input, predicates } => {
                self.split_conjuncts(predicates);
                if predicates.is_empty() {
                    return *input;
                }
            }
            Rel::Project { input, computed, .. } if computed.is_empty() => return *input,
            Rel::Project { input, kept, .. } => *kept = self.output(*input).clone(),
            Rel::Join { on, .. } | Rel::AsOfJoin { on, .. } => self.split_conjuncts(on),
            // A carried key that has become a key again must not be returned twice.
            Rel::Aggregate { grouping: Grouping::By(keys), aggregates, .. } => {
                aggregates.retain(|(column, _)| !keys.contains(*column));
            }
            Rel::Window { input, calls, .. } if calls.is_empty() => return *input,
            Rel::Sort { input, ordering } if ordering.is_empty() => return *input,
            _ => {}
        }
        with_stack(|| self.normalize_rel(&rel)).unwrap_or_else(|| self.intern(rel))
    }

    fn split_conjuncts(&self, predicates: &mut Vec<ScalarId>) {
        let mut pending = std::mem::take(predicates);
        pending.reverse();
        while let Some(predicate) = pending.pop() {
            match &self[predicate] {
                Scalar::And(operands) => pending.extend(operands.iter().rev()),
                _ if self.is_true(predicate) || predicates.contains(&predicate) => {}
                _ => predicates.push(predicate),
            }
        }
    }

    pub fn filter(&mut self, input: RelId, predicates: Vec<ScalarId>) -> RelId {
        self.build(Rel::Filter { input, predicates })
    }

    pub fn project(&mut self, input: RelId, computed: Vec<Computed>) -> RelId {
        self.build(Rel::Project { input, kept: ColumnSet::new(), computed })
    }

    pub fn join(&mut self, kind: JoinKind, left: RelId, right: RelId, on: Vec<ScalarId>) -> RelId {
        self.build(Rel::Join { kind, left, right, on })
    }

    pub fn aggregate(
        &mut self,
        input: RelId,
        grouping: Grouping,
        aggregates: Vec<Aggregation>,
    ) -> RelId {
        self.build(Rel::Aggregate { input, grouping, aggregates })
    }

    pub fn deduplicate(&mut self, input: RelId, keys: &ColumnSet) -> RelId {
        self.aggregate(input, Grouping::By(keys.clone()), Vec::new())
    }

    pub fn window(
        &mut self,
        input: RelId,
        partition: ColumnSet,
        ordering: Vec<SortKey>,
        calls: Vec<(ColumnId, WindowCall)>,
    ) -> RelId {
        self.build(Rel::Window { input, partition, ordering, calls })
    }

    /// `input` with a new column that counts from one within each partition.
    pub fn number_rows(
        &mut self,
        input: RelId,
        partition: ColumnSet,
        ordering: Vec<SortKey>,
    ) -> (RelId, ColumnId) {
        let number = self.scalars.new_column("row_number", DataType::BigInt);
        let call = AggregateCall::new("row_number", Vec::new());
        let call = WindowCall { call, frame: Frame::DEFAULT, ignore_nulls: false };
        (self.window(input, partition, ordering, vec![(number, call)]), number)
    }

    pub fn sort(&mut self, input: RelId, ordering: Vec<SortKey>) -> RelId {
        self.build(Rel::Sort { input, ordering })
    }

    pub fn limit(&mut self, input: RelId, limit: Option<u64>, offset: u64) -> RelId {
        self.build(Rel::Limit { input, limit, offset })
    }

    pub fn unnest(&mut self, input: RelId, lists: Vec<(ColumnId, ColumnId)>) -> RelId {
        self.build(Rel::Unnest { input, lists })
    }

    pub fn union_all(
        &mut self,
        inputs: Vec<(RelId, Vec<ColumnId>)>,
        columns: Vec<ColumnId>,
    ) -> RelId {
        match &inputs[..] {
            [] => self.build(Rel::Values { columns, rows: Vec::new() }),
            [(only, sources)] => self.alias(*only, &columns, sources),
            _ => self.build(Rel::SetOp { op: SetOp::Union, all: true, inputs, columns }),
        }
    }

    /// `input`, with `columns` as further names for its `sources`.
    pub fn alias(&mut self, input: RelId, columns: &[ColumnId], sources: &[ColumnId]) -> RelId {
        let pairs = columns.iter().zip(sources).filter(|(column, source)| column != source);
        let computed = pairs.map(|(&column, &source)| (column, self.scalars.column(source)));
        let computed = computed.collect();
        self.project(input, computed)
    }

    /// `input` with a column for `value`, which is new unless the value is one of its columns.
    pub fn with_column(&mut self, input: RelId, value: ScalarId) -> (RelId, ColumnId) {
        if let Some(column) = self.scalars.as_column(value).filter(|_| self.is_bound(value, input))
        {
            return (input, column);
        }
        let column = self.column_for(value);
        (self.project(input, vec![(column, value)]), column)
    }

    /// One row of no columns.
    pub fn unit(&mut self) -> RelId {
        self.intern(Rel::Values { columns: Vec::new(), rows: vec![Vec::new()] })
    }

    /// Starts a CTE. Once the body that scans it is built, [`with`](Self::with) finishes it.
    pub fn share(&mut self, definition: RelId, columns: &[ColumnId]) -> CteId {
        let cte = self.new_cte();
        self.define(cte, definition, columns, false);
        cte
    }

    pub fn with(&mut self, cte: CteId, materialized: Option<bool>, body: RelId) -> RelId {
        let (definition, columns) = (self.cte(cte).definition, self.cte(cte).columns.clone());
        self.build(Rel::With { cte, definition, columns, materialized, body })
    }

    /// A scan of `cte` that calls its columns, from the first, `columns`.
    pub fn scan_cte(&mut self, cte: CteId, columns: &[ColumnId]) -> RelId {
        let columns = columns.iter().zip(0..).map(|(&id, position)| ScanColumn { id, position });
        self.build(Rel::Scan { source: ScanSource::Cte(cte), columns: columns.collect() })
    }

    /// `rel` over the inputs that `rewrite` gives for its own, in order.
    pub fn map_inputs(
        &mut self,
        rel: RelId,
        mut rewrite: impl FnMut(&mut Self, RelId) -> RelId,
    ) -> RelId {
        let old = self[rel].inputs();
        let mut new = old.clone();
        with_stack(|| new.iter_mut().for_each(|input| *input = rewrite(self, *input)));
        self.with_inputs(rel, &new)
    }

    /// `rel` over other inputs.
    pub fn with_inputs(&mut self, rel: RelId, inputs: &[RelId]) -> RelId {
        if self[rel].inputs()[..] == *inputs {
            return rel;
        }
        let mut node = self[rel].clone();
        node.set_inputs(inputs);
        self.build(node)
    }

    /// Applies `rewrite` to every operator whose tree contains `wanted`, inputs first.
    pub fn transform(
        &mut self,
        rel: RelId,
        wanted: Contains,
        rewrite: &mut impl FnMut(&mut Self, RelId) -> RelId,
    ) -> RelId {
        if !self.contains(rel, wanted) {
            return rel;
        }
        let rel = self.map_inputs(rel, |memo, input| memo.transform(input, wanted, rewrite));
        rewrite(self, rel)
    }

    /// Shows `visitor` every operator whose tree contains `wanted`, inputs last.
    pub fn visit(&self, rel: RelId, wanted: Contains, visitor: &mut impl FnMut(RelId, &Rel)) {
        if self.contains(rel, wanted) {
            visitor(rel, &self[rel]);
            let inputs = self[rel].inputs();
            with_stack(|| inputs.into_iter().for_each(|input| self.visit(input, wanted, visitor)));
        }
    }

    /// `rel` with the first of each pair replaced by the second.
    pub fn replace(&mut self, rel: RelId, pairs: &[(RelId, RelId)]) -> RelId {
        match pairs.iter().find(|(old, _)| *old == rel) {
            Some(&(_, new)) => new,
            None => self.map_inputs(rel, |memo, input| memo.replace(input, pairs)),
        }
    }
}
