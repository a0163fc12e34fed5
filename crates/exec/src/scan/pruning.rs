//! Ruling out rows by the bounds that their source gives.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use thalweg_plan::{
    Bounds, ColumnId, Comparison, Locality, Scalar, ScalarId, Scalars, ScanColumn, SortOrder, Value,
};

use super::RuntimeFilter;
use super::date_part::DatePart;
use crate::exchange::Stripes;
use crate::keys::{Cutoff, KeyFilter};
use crate::{JoinKeys, Pruner, any_within};

/// What a scan's filters demand of single columns. Any other part of them is taken to pass.
pub struct BoundsPruner {
    demand: Demand,
    columns: Vec<usize>,
    /// The run-time filters on row ordinals.
    ordinals: Vec<Arc<KeyFilter>>,
    /// The others, with the positions of their columns.
    joins: Vec<(usize, Arc<KeyFilter>)>,
    cutoff: Option<(usize, Arc<Cutoff>)>,
    /// On a worker, the rows that are its own.
    pub stripes: Option<Arc<Stripes>>,
    /// If the scan is one round of several, its localities and whether it is the first.
    round: Option<(Vec<Locality>, bool)>,
}

/// Columns are the source's positions.
enum Demand {
    All(Vec<Demand>),
    Any(Vec<Demand>),
    /// A strict comparison with a value that is not NULL.
    Compare(usize, Comparison, Value),
    Null(usize),
    NotNull(usize),
    /// With the keys in order once they are needed, if the filter lists them.
    Keys(usize, Arc<KeyFilter>, OnceLock<Option<Vec<Value>>>),
    /// A demand of a calendar field of the column, such as its month.
    DatePart(usize, DatePart, Box<Demand>),
}

const NOTHING: Demand = Demand::All(Vec::new());

impl BoundsPruner {
    pub fn new(
        scalars: &Scalars,
        scanned: &[ScanColumn],
        predicates: &[ScalarId],
        runtime_filters: &[RuntimeFilter],
    ) -> BoundsPruner {
        let mut reader = DemandReader { scalars, scanned, columns: Vec::new() };
        let mut demands = reader.demands(predicates, 0);
        let (mut ordinals, mut joins) = (Vec::new(), Vec::new());
        for RuntimeFilter { column, keys, .. } in runtime_filters {
            let ordinal = ScanColumn { id: *column, position: ScanColumn::ROW_ORDINAL };
            ordinals.extend(scanned.contains(&ordinal).then(|| keys.clone()));
            joins.extend(reader.position(*column).map(|at| (at, keys.clone())));
            demands.extend(
                reader.position(*column).map(|at| Demand::Keys(at, keys.clone(), OnceLock::new())),
            );
        }
        BoundsPruner {
            demand: Demand::All(demands),
            columns: reader.columns,
            ordinals,
            joins,
            cutoff: None,
            stripes: None,
            round: None,
        }
    }

    /// Leaves only the files in `localities`. The first round also has the rows that are in none.
    pub fn limit_to_round(&mut self, localities: &[Locality], is_first: bool) {
        self.round = Some((localities.to_vec(), is_first));
    }

    /// Also rules out what a top-N on the column at `position` can no longer use.
    pub fn add_cutoff(&mut self, position: usize, cutoff: Arc<Cutoff>) {
        if position != ScanColumn::ROW_ORDINAL {
            self.columns.retain(|&other| other != position);
            self.columns.push(position);
            self.cutoff = Some((position, cutoff));
        }
    }
}

impl Pruner for BoundsPruner {
    fn columns(&self) -> &[usize] {
        &self.columns
    }

    fn may_match(&self, bounds: &dyn Fn(usize) -> Bounds) -> bool {
        self.demand.may_hold(bounds)
            && self.cutoff.as_ref().is_none_or(|(column, cutoff)| cutoff.may_admit(bounds(*column)))
    }

    fn may_match_date_part(&self, column: usize, part: &str, value: i64) -> bool {
        let value = Some(Value::Int(value.into()));
        let bounds = Bounds { min: value.clone(), max: value, ..Bounds::default() };
        self.demand.may_hold_with_part(column, part, &bounds)
    }

    fn may_match_ordinals(&self, ordinals: Range<i64>) -> bool {
        let [min, max] = [ordinals.start, ordinals.end - 1].map(|end| Some(Value::Int(end.into())));
        let bounds = Bounds { min, max, ..Bounds::default() };
        self.ordinals.iter().all(|keys| keys.may_intersect(&bounds))
            && self.stripes.as_ref().is_none_or(|stripes| stripes.overlap(ordinals))
    }

    fn wants_locality(&self, locality: Option<&Locality>) -> bool {
        let Some((localities, is_first)) = &self.round else { return true };
        locality.map_or(*is_first, |locality| localities.contains(locality))
    }

    fn join_keys(&self) -> Vec<JoinKeys> {
        self.joins.iter().map(|(column, keys)| keys.for_source(*column)).collect()
    }

    fn wanted_first(&self) -> Option<(usize, SortOrder)> {
        self.cutoff.as_ref().map(|(column, cutoff)| (*column, cutoff.order()))
    }

    fn values(&self, column: usize) -> Option<Vec<Value>> {
        self.demand.values(column)
    }
}

struct DemandReader<'a> {
    scalars: &'a Scalars,
    scanned: &'a [ScanColumn],
    columns: Vec<usize>,
}

impl DemandReader<'_> {
    fn demands(&mut self, predicates: &[ScalarId], depth: usize) -> Vec<Demand> {
        predicates.iter().map(|&id| self.demand(id, depth).unwrap_or(NOTHING)).collect()
    }

    fn demand(&mut self, predicate: ScalarId, depth: usize) -> Option<Demand> {
        const DEEPEST: usize = 8;
        let scalars = self.scalars;
        Some(match &scalars[predicate] {
            _ if depth > DEEPEST => return None,
            Scalar::And(operands) => Demand::All(self.demands(operands, depth + 1)),
            Scalar::Or(operands) => Demand::Any(self.demands(operands, depth + 1)),
            Scalar::Column(column) => {
                Demand::Compare(self.position(*column)?, Comparison::Eq, Value::TRUE)
            }
            Scalar::Compare(op, left, right) if op.is_strict() => self
                .comparison(*left, *op, *right)
                .or_else(|| self.comparison(*right, op.flipped(), *left))?,
            Scalar::In(input, list) => {
                let items = list.iter().map(|&item| self.comparison(*input, Comparison::Eq, item));
                Demand::Any(items.collect::<Option<_>>()?)
            }
            Scalar::IsNull(input) => Demand::Null(self.position(scalars.as_column(*input)?)?),
            Scalar::Not(negated) => match scalars[*negated] {
                Scalar::IsNull(input) => Demand::NotNull(self.position(scalars.as_column(input)?)?),
                _ => return None,
            },
            _ => return None,
        })
    }

    fn comparison(&mut self, column: ScalarId, op: Comparison, value: ScalarId) -> Option<Demand> {
        let value = self.scalars.as_literal(value).filter(|value| !value.is_null())?;
        let compare = |position| Demand::Compare(position, op, value.clone());
        let Some((part, day)) = DatePart::of(self.scalars, column) else {
            return self.position(self.scalars.as_column(column)?).map(compare);
        };
        let position = self.position(day)?;
        Some(Demand::DatePart(position, part, compare(position).into()))
    }

    fn position(&mut self, column: ColumnId) -> Option<usize> {
        let position = self.scanned.iter().find(|scanned| scanned.id == column)?.position;
        if position == ScanColumn::ROW_ORDINAL {
            return None;
        }
        if !self.columns.contains(&position) {
            self.columns.push(position);
        }
        Some(position)
    }
}

impl Demand {
    fn values(&self, column: usize) -> Option<Vec<Value>> {
        match self {
            Demand::All(demands) => {
                demands.iter().filter_map(|it| it.values(column)).min_by_key(Vec::len)
            }
            Demand::Any(demands) if demands.len() <= KeyFilter::MOST_LISTED => {
                let lists = demands.iter().map(|demand| demand.values(column));
                Some(lists.collect::<Option<Vec<_>>>()?.concat())
            }
            Demand::Compare(own, Comparison::Eq, value) if *own == column => {
                Some(vec![value.clone()])
            }
            Demand::Keys(own, keys, _) if *own == column => keys.listed(),
            _ => None,
        }
    }

    fn may_hold_with_part(&self, column: usize, name: &str, bounds: &Bounds) -> bool {
        let may_hold = |demand: &Demand| demand.may_hold_with_part(column, name, bounds);
        match self {
            Demand::All(demands) => demands.iter().all(may_hold),
            Demand::Any(demands) => demands.iter().any(may_hold),
            Demand::DatePart(own, part, demand) if *own == column && part.is_named(name) => {
                demand.may_hold(&|_| bounds.clone())
            }
            _ => true,
        }
    }

    fn may_hold(&self, bounds: &dyn Fn(usize) -> Bounds) -> bool {
        match self {
            Demand::All(demands) => demands.iter().all(|demand| demand.may_hold(bounds)),
            Demand::Any(demands) => demands.iter().any(|demand| demand.may_hold(bounds)),
            Demand::Compare(column, op, value) => may_compare(&bounds(*column), *op, value),
            Demand::Null(column) => !bounds(*column).never_null,
            Demand::NotNull(column) => !bounds(*column).always_null,
            Demand::Keys(column, keys, sorted) => {
                let bounds = bounds(*column);
                // A filter that is not exact knows only the range of its keys, and only of integers.
                let list = || Some(sorted_values((!keys.is_exact()).then(|| keys.listed())??));
                keys.may_intersect(&bounds)
                    && sorted.get_or_init(list).as_ref().is_none_or(|it| any_within(it, &bounds))
            }
            Demand::DatePart(column, part, demand) => {
                demand.may_hold(&|_| part.bounds(&bounds(*column)))
            }
        }
    }
}

fn sorted_values(mut values: Vec<Value>) -> Vec<Value> {
    values.sort_unstable_by(Value::compare);
    values
}

fn may_compare(bounds: &Bounds, comparison: Comparison, value: &Value) -> bool {
    let holds_at = |end: &Option<Value>, comparison: Comparison| {
        end.as_ref().is_none_or(|end| comparison.holds(end.compare(value)))
    };
    let Bounds { min, max, always_null, .. } = bounds;
    !always_null
        && match comparison {
            Comparison::Lt | Comparison::LtEq => holds_at(min, comparison),
            Comparison::Gt | Comparison::GtEq => holds_at(max, comparison),
            Comparison::Eq => holds_at(min, Comparison::LtEq) && holds_at(max, Comparison::GtEq),
            _ => holds_at(min, comparison) || holds_at(max, comparison),
        }
}
