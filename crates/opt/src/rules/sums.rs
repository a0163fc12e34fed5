//! Helpers for taking constants out of sums.

use crate::prelude::*;

impl Memo<'_> {
    /// The parts of `value + addend`, if `call` sums that and cannot overflow.
    fn summed_addend(
        &self,
        (result, call): &Aggregation,
        computed: &[Computed],
    ) -> Option<(ScalarId, i128)> {
        let is_plain_sum = &*call.name == "sum" && !call.distinct && call.ordering.is_empty();
        let summed = *lookup(computed, *call.arguments.first().filter(|_| is_plain_sum)?)?;
        let is_narrow = *self.scalars.ty(summed).int_range()?.end() <= i128::from(i64::MAX);
        let fits = is_narrow && self.scalars[*result].ty == DataType::HugeInt;
        self.literal_addend(summed).filter(|_| fits && !self.scalars.is_volatile(summed))
    }

    pub fn sums_with_addend(&self, aggregation: &Aggregation, computed: &[Computed]) -> bool {
        self.summed_addend(aggregation, computed).is_some()
    }

    pub fn aggregate_without_addends(
        &mut self,
        projection: RelId,
        grouping: &Grouping,
        aggregates: &[Aggregation],
    ) -> Option<RelId> {
        let (rows, computed) = self.under_projection(projection);
        let (mut computed, mut parts, mut results) = (computed.to_vec(), Vec::new(), Vec::new());
        for aggregation @ (result, call) in aggregates {
            let Some((value, addend)) = self.summed_addend(aggregation, &computed) else {
                parts.push(aggregation.clone());
                continue;
            };
            let arguments = vec![self.column_among(value, rows, &mut computed)];
            let [sum, count] =
                [("sum", DataType::HugeInt), ("count", DataType::BigInt)].map(|(name, ty)| {
                    let column = self.scalars.new_column(name, ty);
                    let (name, arguments) = (name.into(), arguments.clone());
                    parts.push((column, AggregateCall { name, arguments, ..call.clone() }));
                    self.scalars.column(column)
                });
            let addend = self.scalars.literal(Value::Int(addend), DataType::HugeInt);
            let added = self.call_function("*", &[count, addend])?;
            results.push((*result, self.call_function("+", &[sum, added])?));
        }
        let input = self.project(rows, computed);
        let grouped = self.aggregate(input, grouping.clone(), parts);
        Some(self.project(grouped, results))
    }
}
