//! Helpers for aggregates.

use crate::passes::stages::Stages;
use crate::prelude::*;

impl Memo<'_> {
    /// The signature of `call`, unless it has parameters, whose types the plan does not keep.
    pub fn signature_of(&self, call: &AggregateCall) -> Option<Signature<AggregateFunction>> {
        if !call.parameters.is_empty() {
            return None;
        }
        let types =
            call.arguments.iter().map(|&column| Argument::of_type(self.scalars[column].ty.clone()));
        self.context.functions.resolve_aggregate(&call.name, &types.collect_vec()).ok()
    }

    pub fn is_key_of(&self, columns: &ColumnSet, rel: RelId) -> bool {
        self.dependencies(rel).is_key(columns)
    }

    /// The value of each aggregate for a group of one row, if all are known.
    pub fn aggregates_of_one_row(&mut self, aggregates: &[Aggregation]) -> Option<Vec<Computed>> {
        let computed = aggregates.iter().filter(|aggregation| !is_carried_key(aggregation));
        computed
            .map(|(column, call)| Some((*column, self.aggregate_of_one_row(*column, call)?)))
            .collect()
    }

    fn aggregate_of_one_row(&mut self, result: ColumnId, call: &AggregateCall) -> Option<ScalarId> {
        if call.filter.is_some() || !call.parameters.is_empty() {
            return None;
        }
        let ty = self.scalars[result].ty.clone();
        let argument = call.arguments.first().map(|&column| self.scalars.column(column));
        let value = match (&*call.name, argument) {
            ("count", None) => self.scalars.literal(Value::Int(1), ty.clone()),
            ("count", Some(argument)) => {
                let [zero, one] =
                    [0, 1].map(|count| self.scalars.literal(Value::Int(count), ty.clone()));
                let is_null = self.is_null(argument);
                self.scalar(Scalar::Case(vec![(is_null, zero)], one), ty.clone())
            }
            ("min" | "max" | "first" | "last" | "any_value", Some(argument)) => argument,
            // The sum of -0.0 alone is 0.0.
            ("sum", Some(argument)) if !ty.is_float() && ty.is_numeric() => argument,
            _ => return None,
        };
        Some(self.convert(value, &ty))
    }

    /// `keys` without those that the others fix, if there are any. Text goes first, as it is the
    /// slowest to hash.
    pub fn reduced_keys(&self, keys: &ColumnSet, input: RelId) -> Option<ColumnSet> {
        let is_int = |column: &ColumnId| self.scalars[*column].ty.storage() == Storage::Int;
        let candidates =
            keys.iter().sorted_by_key(|column| (is_int(column), std::cmp::Reverse(*column)));
        Some(self.dependencies(input).reduce(keys, candidates)).filter(|fewer| fewer != keys)
    }

    /// `aggregates`, and one for each dropped key that passes it on under its own id.
    pub fn carry_dropped_keys(
        &self,
        aggregates: &[Aggregation],
        keys: &ColumnSet,
        kept: &ColumnSet,
    ) -> Vec<Aggregation> {
        let carry = |column| (column, AggregateCall::new("any_value", vec![column]));
        keys.minus(kept).iter().map(carry).chain(aggregates.iter().cloned()).collect()
    }

    /// The input columns that an aggregation returns: its keys, and the dropped keys that it carries.
    pub fn group_columns(&self, grouping: &Grouping, aggregates: &[Aggregation]) -> ColumnSet {
        let carried = aggregates.iter().filter(|aggregation| is_carried_key(aggregation));
        grouping.keys().iter().chain(carried.map(|(column, _)| *column)).collect()
    }

    pub fn simpler_aggregates(
        &self,
        aggregates: &[Aggregation],
        input: RelId,
    ) -> Option<Vec<Aggregation>> {
        let counts_rows = |call: &AggregateCall| {
            &*call.name == "count"
                && !call.distinct
                && matches!(call.arguments[..], [column] if self.not_null(input).contains(column))
        };
        let has_idle_options = |call: &AggregateCall| {
            matches!(&*call.name, "min" | "max")
                && call.parameters.is_empty()
                && (call.distinct || !call.ordering.is_empty())
        };
        let simplify = |(column, call): &Aggregation| {
            let mut call = call.clone();
            if counts_rows(&call) {
                call.arguments.clear();
            } else if has_idle_options(&call) {
                call = AggregateCall { distinct: false, ordering: Vec::new(), ..call };
            }
            (*column, call)
        };
        let has_simpler =
            aggregates.iter().any(|(_, call)| counts_rows(call) || has_idle_options(call));
        has_simpler.then(|| aggregates.iter().map(simplify).collect())
    }

    pub fn has_repeated_aggregate(&self, aggregates: &[Aggregation]) -> bool {
        aggregates.iter().tuple_combinations().any(|(a, b)| a.1 == b.1)
    }

    pub fn first_of_each_aggregate(&self, aggregates: &[Aggregation]) -> Vec<Aggregation> {
        aggregates.iter().unique_by(|(_, call)| call).cloned().collect()
    }

    pub fn alias_repeated_aggregates(&mut self, aggregates: &[Aggregation]) -> Vec<Computed> {
        let alias = |(column, call): &Aggregation| {
            let (first, _) = aggregates.iter().find(|(_, earlier)| earlier == call)?;
            (first != column).then(|| (*column, self.scalars.column(*first)))
        };
        aggregates.iter().filter_map(alias).collect()
    }

    /// The keys and the arguments, if every aggregate is over the same distinct arguments.
    pub fn shared_distinct_columns(
        &self,
        aggregates: &[Aggregation],
        grouping: &Grouping,
    ) -> Option<ColumnSet> {
        let arguments = &aggregates.first()?.1.arguments;
        let fits = |call: &AggregateCall| {
            call.distinct
                && call.arguments == *arguments
                && call.filter.is_none()
                && matches!(&*call.name, "count" | "sum" | "avg")
                && call.ordering.is_empty()
        };
        let all_fit = aggregates.iter().all(|(_, call)| fits(call));
        all_fit.then(|| grouping.keys().iter().chain(arguments.iter().copied()).collect())
    }

    pub fn without_distinct(&self, aggregates: &[Aggregation]) -> Vec<Aggregation> {
        let plain = |call: &AggregateCall| AggregateCall { distinct: false, ..call.clone() };
        aggregates.iter().map(|(column, call)| (*column, plain(call))).collect()
    }

    fn is_splittable_average(&self, (result, call): &Aggregation) -> bool {
        let fits = |ty: &DataType| {
            ty.is_numeric()
                && ty.int_range().is_none_or(|range| *range.end() <= i128::from(u64::MAX))
        };
        &*call.name == "avg"
            && !call.distinct
            && call.ordering.is_empty()
            && self.scalars[*result].ty == DataType::Double
            && call.arguments.iter().all(|&column| fits(&self.scalars[column].ty))
    }

    pub fn has_splittable_average(&self, aggregates: &[Aggregation]) -> bool {
        aggregates.iter().any(|aggregation| self.is_splittable_average(aggregation))
    }

    pub fn aggregate_with_split_averages(
        &mut self,
        input: RelId,
        grouping: &Grouping,
        aggregates: &[Aggregation],
    ) -> Option<RelId> {
        let (averages, others): (Vec<_>, Vec<_>) =
            aggregates.iter().cloned().partition(|item| self.is_splittable_average(item));
        let stages = Stages::split(self, &averages)?;
        let values = stages.finish(self, &stages.partial_columns().collect_vec());
        let parts = self.aggregate(input, grouping.clone(), [others, stages.partials].concat());
        Some(self.project(parts, averages.iter().map(|(column, _)| *column).zip(values).collect()))
    }

    /// The number of rows of `input`, if it is proved and all `aggregates` are count(*).
    pub fn known_count(&self, input: RelId, aggregates: &[Aggregation]) -> Option<u64> {
        let counts_rows =
            |call: &AggregateCall| &*call.name == "count" && call.columns_read().next().is_none();
        let rows = self.properties(input).min_rows;
        let is_exact = rows == self.properties(input).max_rows && i64::try_from(rows).is_ok();
        (is_exact
            && !self.contains(input, Contains::VOLATILE)
            && aggregates.iter().all(|(_, call)| counts_rows(call)))
        .then_some(rows)
    }

    pub fn row_of_counts(&mut self, aggregates: &[Aggregation], rows: u64) -> RelId {
        let count = self.scalars.literal(Value::Int(rows.into()), DataType::BigInt);
        let columns = aggregates.iter().map(|(column, _)| *column).collect();
        self.build(Rel::Values { columns, rows: vec![vec![count; aggregates.len()]] })
    }

    /// The condition and the value, if `call` skips NULLs and reads a CASE of one arm and no ELSE.
    fn one_case(
        &self,
        call: &AggregateCall,
        computed: &[Computed],
        rows: RelId,
    ) -> Option<[ScalarId; 2]> {
        let skips_nulls = matches!(&*call.name, "sum" | "count" | "avg" | "min" | "max");
        let &[argument] = &call.arguments[..] else { return None };
        let case = *lookup(computed, argument).filter(|_| skips_nulls && call.filter.is_none())?;
        let Scalar::Case(arms, otherwise) = &self[case] else { return None };
        let [(condition, value)] = arms[..] else { return None };
        let is_null = self.scalars.as_literal(*otherwise) == Some(&Value::Null);
        (is_null && !self.scalars.is_volatile(case) && self.is_safe_over(value, &[rows]))
            .then_some([condition, value])
    }

    pub fn aggregates_one_case(
        &self,
        (_, call): &Aggregation,
        computed: &[Computed],
        rows: RelId,
    ) -> bool {
        self.one_case(call, computed, rows).is_some()
    }

    pub fn aggregate_with_filters(
        &mut self,
        projection: RelId,
        grouping: &Grouping,
        aggregates: &[Aggregation],
    ) -> RelId {
        let (rows, computed) = self.under_projection(projection);
        let (mut computed, mut aggregates) = (computed.to_vec(), aggregates.to_vec());
        for (_, call) in &mut aggregates {
            if let Some(parts) = self.one_case(call, &computed, rows) {
                let [filter, value] =
                    parts.map(|part| self.column_among(part, rows, &mut computed));
                (call.filter, call.arguments) = (Some(filter), vec![value]);
            }
        }
        let input = self.project(rows, computed);
        self.aggregate(input, grouping.clone(), aggregates)
    }

    /// The column of `rows`, or of `computed`, that holds `value`. It is added if need be.
    pub(super) fn column_among(
        &mut self,
        value: ScalarId,
        rows: RelId,
        computed: &mut Vec<Computed>,
    ) -> ColumnId {
        let own = self.scalars.as_column(value).filter(|_| self.is_bound(value, rows));
        own.or_else(|| computed.iter().find(|item| item.1 == value).map(|item| item.0))
            .unwrap_or_else(|| {
                let column = self.column_for(value);
                computed.push((column, value));
                column
            })
    }
}
