//! The least and greatest value that a column or an expression can have.

use std::cmp::Ordering;

use crate::prelude::*;

/// Past this size nothing is proved of an expression, which bounds the time spent on it.
const LARGEST_ANALYZED: u32 = 64;

/// TUNING: following a longer chain of CTEs, once for each of its links, would be quadratic.
const MOST_FOLLOWED_CTES: usize = 16;

/// What one question has come across so far.
#[derive(Default)]
struct Derived {
    /// What one question has derived so far. A chain of operators that each read a column twice has
    /// exponentially many paths to it.
    ranges: Map<(RelId, ColumnId), Range>,
    followed_ctes: usize,
}

/// Bounds on the values other than NULL. They need not occur.
#[derive(Clone, Default)]
pub struct Range {
    pub min: Option<Value>,
    pub max: Option<Value>,
}

impl Range {
    fn point(value: &Value) -> Range {
        Range { min: Some(value.clone()), max: Some(value.clone()) }
    }

    /// No query lasts long enough to count to the upper bound.
    fn counting_from(least: i128) -> Range {
        Range { min: Some(Value::Int(least)), max: Some(Value::Int(1 << 62)) }
    }

    pub fn ints(&self) -> Option<(i128, i128)> {
        Some((self.min.as_ref()?.as_int()?, self.max.as_ref()?.as_int()?))
    }

    fn union(self, other: Range) -> Range {
        let min = self.min.zip(other.min).map(|(a, b)| std::cmp::min_by(a, b, Value::compare));
        let max = self.max.zip(other.max).map(|(a, b)| std::cmp::max_by(a, b, Value::compare));
        Range { min, max }
    }

    /// Leaves out what fails `comparison` with `value`, as far as closed bounds can.
    pub fn narrow(&mut self, comparison: Comparison, value: &Value) {
        use Comparison::*;
        let stepped = |step: i128| match value {
            Value::Int(int) if matches!(comparison, Lt | Gt) => {
                Value::Int(int.saturating_add(step))
            }
            _ => value.clone(),
        };
        if matches!(comparison, Eq | Gt | GtEq) {
            self.min = self.min.take().into_iter().chain([stepped(1)]).max_by(Value::compare);
        }
        if matches!(comparison, Eq | Lt | LtEq) {
            self.max = self.max.take().into_iter().chain([stepped(-1)]).min_by(Value::compare);
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!((&self.min, &self.max), (Some(min), Some(max)) if min.compare(max).is_gt())
    }

    /// What `comparison` gives for any value of this range and any of `other`, if all give the same.
    pub fn decide(&self, comparison: Comparison, other: &Range) -> Option<bool> {
        let order = |a: &Option<Value>, b: &Option<Value>| Some(a.as_ref()?.compare(b.as_ref()?));
        let lowest = order(&self.min, &other.max).unwrap_or(Ordering::Less);
        let highest = order(&self.max, &other.min).unwrap_or(Ordering::Greater);
        let orders = [Ordering::Less, Ordering::Equal, Ordering::Greater].into_iter();
        let possible = orders.filter(|order| (lowest..=highest).contains(order));
        possible.map(|order| comparison.holds(order)).all_equal_value().ok()
    }
}

impl Memo<'_> {
    /// The range of `scalar` over the rows of `inputs`.
    pub fn range_of(&self, scalar: ScalarId, inputs: &[RelId]) -> Range {
        self.scalar_range(scalar, inputs, &mut Derived::default())
    }

    fn scalar_range(&self, scalar: ScalarId, inputs: &[RelId], derived: &mut Derived) -> Range {
        match &self[self.without_widening(scalar)] {
            Scalar::Literal(value) if !value.is_null() => Range::point(value),
            Scalar::Column(column) => {
                let input = inputs.iter().find(|&&input| self.output(input).contains(*column));
                input.map(|&input| self.shared_range(input, *column, derived)).unwrap_or_default()
            }
            _ => self.arithmetic_range(scalar, inputs, derived).unwrap_or_default(),
        }
    }

    /// The range of exact arithmetic, if its operands are too small for it to overflow.
    fn arithmetic_range(
        &self,
        scalar: ScalarId,
        inputs: &[RelId],
        derived: &mut Derived,
    ) -> Option<Range> {
        let (scalar, is_small) =
            (self.without_widening(scalar), self.scalars.size(scalar) <= LARGEST_ANALYZED);
        let exact_type =
            |value| Some(self.scalars.ty(value)).filter(|ty| ty.is_numeric() && !ty.is_float());
        let ty = exact_type(scalar).filter(|_| is_small)?;
        let mut ends = |value: ScalarId| {
            let whole = exact_type(value)?.int_range()?.into_inner();
            Some(self.scalar_range(value, inputs, derived).ints().unwrap_or(whole))
        };
        let (combine, a, b): (fn(i128, i128) -> Option<i128>, _, _) = match &self[scalar] {
            Scalar::Cast(input) => {
                let factor =
                    10_i128.pow(ty.scale().checked_sub(self.scalars.ty(*input).scale())?.into());
                (i128::checked_mul, ends(*input)?, (factor, factor))
            }
            Scalar::Call(function, operands) if let [a, b] = operands[..] => {
                match &*function.name {
                    "+" => (i128::checked_add, ends(a)?, ends(b)?),
                    "-" => (i128::checked_sub, ends(a)?, ends(b)?),
                    "*" => (i128::checked_mul, ends(a)?, ends(b)?),
                    _ => return None,
                }
            }
            _ => return None,
        };
        let corners =
            [combine(a.0, b.0)?, combine(a.0, b.1)?, combine(a.1, b.0)?, combine(a.1, b.1)?];
        let (min, max) = corners.into_iter().minmax().into_option()?;
        let room = ty.int_range()?;
        (room.contains(&min) && room.contains(&max))
            .then_some(Range { min: Some(Value::Int(min)), max: Some(Value::Int(max)) })
    }

    /// Whether `scalar` is not volatile, and the ranges of `inputs` prove that it cannot fail.
    pub fn is_safe_over(&self, scalar: ScalarId, inputs: &[RelId]) -> bool {
        if self.is_safe(scalar)
            || self.scalars.is_volatile(scalar)
            || self.scalars.size(scalar) > LARGEST_ANALYZED
        {
            return self.is_safe(scalar);
        }
        let may_fail_here = match &self[scalar] {
            Scalar::Cast(input) => self.scalars.ty(*input).cast_can_fail(self.scalars.ty(scalar)),
            Scalar::Call(function, _) => function.can_fail,
            _ => false,
        };
        (!may_fail_here || self.arithmetic_range(scalar, inputs, &mut Derived::default()).is_some())
            && self[scalar].operands().into_iter().all(|operand| self.is_safe_over(operand, inputs))
    }

    pub fn range(&self, rel: RelId, column: ColumnId) -> Range {
        self.column_range(rel, column, &mut Derived::default())
    }

    fn column_range(&self, rel: RelId, column: ColumnId, derived: &mut Derived) -> Range {
        with_stack(|| self.derive_range(rel, column, derived)).unwrap_or_default()
    }

    /// The range of one of several columns that a value comes from.
    fn shared_range(&self, rel: RelId, column: ColumnId, derived: &mut Derived) -> Range {
        if let Some(range) = derived.ranges.get(&(rel, column)) {
            return range.clone();
        }
        let range = self.column_range(rel, column, derived);
        derived.ranges.insert((rel, column), range.clone());
        range
    }

    fn derive_range(&self, rel: RelId, column: ColumnId, derived: &mut Derived) -> Option<Range> {
        let node = &self[rel];
        Some(match node {
            Rel::Scan { source, columns } => {
                let position = columns.iter().find(|scanned| scanned.id == column)?.position;
                match *source {
                    _ if position == ScanColumn::ROW_ORDINAL => return None,
                    ScanSource::Table(table) => {
                        let Bounds { min, max, .. } = self.table(table).bounds(position);
                        Range { min, max }
                    }
                    ScanSource::Cte(_) if derived.followed_ctes == MOST_FOLLOWED_CTES => {
                        return None;
                    }
                    ScanSource::Cte(cte) => {
                        let cte = Some(self.cte(cte)).filter(|cte| !cte.is_recursive)?;
                        derived.followed_ctes += 1;
                        self.column_range(cte.definition, cte.columns[position], derived)
                    }
                }
            }
            Rel::Filter { input, predicates } => {
                let mut range = self.column_range(*input, column, derived);
                for (tested, comparison, value) in
                    predicates.iter().filter_map(|&p| self.as_bound(p))
                {
                    if tested == column {
                        range.narrow(comparison, value);
                    }
                }
                range
            }
            Rel::Project { input, computed, .. } if let Some(value) = lookup(computed, column) => {
                self.scalar_range(*value, &[*input], derived)
            }
            Rel::Aggregate { input, aggregates, .. }
                if let Some(call) = lookup(aggregates, column) =>
            {
                match (&*call.name, &call.arguments[..]) {
                    ("count", _) => Range::counting_from(0),
                    ("min" | "max", [argument]) if call.parameters.is_empty() => {
                        self.column_range(*input, *argument, derived)
                    }
                    _ => return None,
                }
            }
            Rel::Window { calls, .. } if let Some(over) = lookup(calls, column) => {
                RANKINGS.contains(&&*over.call.name).then(|| Range::counting_from(1))?
            }
            Rel::SetOp { inputs, columns, .. } => {
                let at = columns.iter().position(|&own| own == column)?;
                inputs
                    .iter()
                    .map(|(input, sources)| self.shared_range(*input, sources[at], derived))
                    .reduce(Range::union)?
            }
            _ => self.column_range(self.input_with(node, column)?, column, derived),
        })
    }

    /// The input of `node` that returns `column`.
    pub fn input_with(&self, node: &Rel, column: ColumnId) -> Option<RelId> {
        node.inputs().into_iter().rfind(|&input| self.output(input).contains(column))
    }

    /// The parts of `column comparison value`, for a comparison that rejects NULLs.
    pub fn as_bound(&self, predicate: ScalarId) -> Option<(ColumnId, Comparison, &Value)> {
        let Scalar::Compare(comparison, left, right) = self[predicate] else { return None };
        let value = self.scalars.as_literal(right).filter(|value| !value.is_null())?;
        comparison.is_strict().then_some((self.scalars.as_column(left)?, comparison, value))
    }

    /// `scalar` without the casts around it that change its type but not the integer that holds it.
    pub fn without_widening(&self, scalar: ScalarId) -> ScalarId {
        let Scalar::Cast(input) = self[scalar] else { return scalar };
        let (from, to) = (self.scalars.ty(input), self.scalars.ty(scalar));
        let is_exact = from.is_numeric() && !to.is_float() && from.scale() == to.scale();
        if is_exact && from.widens_to(to) { self.without_widening(input) } else { scalar }
    }
}
