//! Estimates of the number of distinct values.

use crate::prelude::*;
use crate::rules::DATE_PARTS;

/// The distinct values of some columns.
#[derive(Clone, Copy, Debug)]
pub struct Distinct {
    /// How many occur.
    pub count: f64,
    /// How many they are drawn from. A filter on other columns lowers the count, but not this.
    pub domain: f64,
}

impl Distinct {
    fn all(count: f64) -> Distinct {
        Distinct { count, domain: count }
    }

    /// The number of values over which two sides of an equality meet: one pair of rows in this many
    /// matches.
    ///
    /// The smaller domain is taken to lie within the larger, and filters on the two sides to be
    /// independent. If a filter leaves few values of the larger domain, they are taken to be ones
    /// that the other side has: a query picks from a calendar the days that there is data for.
    pub fn shared_domain(self, other: Distinct) -> f64 {
        self.domain.min(other.domain).max(self.count).max(other.count).max(1.0)
    }

    /// What is left when a random `share` of `rows` stays.
    fn thinned(self, rows: f64, share: f64) -> Distinct {
        let all_dropped = (1.0 - share.min(1.0)).powf(rows / self.count.max(1.0));
        Distinct { count: self.count * (1.0 - all_dropped), ..self }
    }

    fn times(self, other: Distinct) -> Distinct {
        Distinct { count: self.count * other.count, domain: self.domain * other.domain }
    }
}

impl Memo<'_> {
    /// The distinct combinations of some expressions, which are taken to keep their inputs apart.
    pub fn distinct_of(&self, rel: RelId, scalars: &[ScalarId]) -> Distinct {
        self.distinct(rel, &self.columns_in(scalars).intersection(self.output(rel)))
    }

    pub fn distinct(&self, rel: RelId, columns: &ColumnSet) -> Distinct {
        if columns.is_empty() {
            return Distinct::all(1.0);
        }
        let rel = self.statistics.ordered.get(&rel).copied().unwrap_or(rel);
        let find = |known: &Vec<(ColumnSet, Distinct)>| {
            Some(known.iter().find(|(set, _)| set == columns)?.1)
        };
        let known = self.statistics.distinct.borrow().get(&rel).and_then(find);
        let Distinct { count, domain } = known.unwrap_or_else(|| {
            let estimate = with_stack(|| self.estimate_distinct(rel, columns));
            self.statistics
                .distinct
                .borrow_mut()
                .entry(rel)
                .or_default()
                .push((columns.clone(), estimate));
            estimate
        });
        let count = count.min(domain).min(self.rows(rel)).max(1.0);
        Distinct { count, domain: domain.max(count) }
    }

    fn estimate_distinct(&self, rel: RelId, columns: &ColumnSet) -> Distinct {
        let from = |input: RelId| self.distinct(input, &columns.intersection(self.output(input)));
        let thinned =
            |input: RelId| from(input).thinned(self.rows(input), self.rows(rel) / self.rows(input));
        match &self[rel] {
            Rel::Scan { source, columns: scanned } => {
                let wanted = scanned.iter().filter(|column| columns.contains(column.id));
                self.scan_distinct(rel, *source, wanted.map(|column| column.position).collect())
            }
            Rel::Filter { input, predicates } => {
                let is_own =
                    |&&predicate: &&ScalarId| self.scalars.columns(predicate).is_subset(columns);
                let own = predicates.iter().filter(is_own).collect_vec();
                let kept = match own.len() {
                    all if all == predicates.len() => self.rows(rel) / self.rows(*input),
                    _ => own.iter().map(|&&own| self.selectivity(own, &[*input])).product(),
                };
                let (before, rows) = (from(*input), self.rows(*input) * kept);
                let after = Distinct { count: before.count * kept, domain: before.domain * kept };
                after.thinned(rows, self.rows(rel) / rows)
            }
            Rel::Project { input, computed, .. } => {
                let mut passed = columns.intersection(self.output(*input));
                let mut cases = 1.0;
                for &(_, value) in computed.iter().filter(|(column, _)| columns.contains(*column)) {
                    match self.result_count(value) {
                        Some(count) => cases *= count,
                        None => passed.union_with(self.scalars.columns(value)),
                    }
                }
                self.distinct(*input, &passed.intersection(self.output(*input)))
                    .times(Distinct::all(cases))
            }
            Rel::Join { kind, left, right, on } => {
                let of_right = if columns.intersects(self.output(*right)) {
                    thinned(*right)
                } else {
                    Distinct::all(1.0)
                };
                let mut distinct = thinned(*left).times(of_right);
                if matches!(kind, JoinKind::Inner | JoinKind::Semi) {
                    for (side, other) in [(*left, *right), (*right, *left)] {
                        if let Some(equal) = self.equal_columns_of(side, other, on, columns) {
                            distinct.count = distinct.count.min(self.distinct(side, &equal).count);
                        }
                    }
                }
                distinct
            }
            Rel::SetOp { inputs, columns: own, .. } => {
                let of_input = |(input, sources): &(RelId, Vec<ColumnId>)| {
                    let wanted = own.iter().zip(sources).filter(|(own, _)| columns.contains(**own));
                    self.distinct(*input, &wanted.map(|(_, source)| *source).collect())
                };
                // The inputs of a union tend to draw from one domain.
                let merge = |a: Distinct, b: Distinct| Distinct {
                    count: a.count + b.count,
                    domain: a.domain.max(b.domain),
                };
                inputs.iter().map(of_input).reduce(merge).unwrap_or(Distinct::all(1.0))
            }
            node => match self.input_with(node, columns.iter().next().unwrap_or(ColumnId(0))) {
                Some(input) if columns.is_subset(self.output(input)) => from(input),
                _ => Distinct::all(self.rows(rel)),
            },
        }
    }

    /// `columns`, with those of `other` replaced by the columns of `side` that `on` equates them to.
    /// `None` unless it has some to replace, and all can be.
    fn equal_columns_of(
        &self,
        side: RelId,
        other: RelId,
        on: &[ScalarId],
        columns: &ColumnSet,
    ) -> Option<ColumnSet> {
        let mut equal = columns.clone();
        for (own, replaced) in
            self.equated_columns(side, other, on).filter(|pair| columns.contains(pair.1))
        {
            equal.remove(replaced);
            equal.insert(own);
        }
        (equal != *columns && equal.is_subset(self.output(side))).then_some(equal)
    }

    /// How many values an expression can have, whatever it reads, if that is few.
    fn result_count(&self, value: ScalarId) -> Option<f64> {
        /// TUNING: for a part of a date, such as its year.
        const PART_VALUES: f64 = 12.0;
        match &self[value] {
            _ if *self.scalars.ty(value) == DataType::Boolean => Some(2.0),
            Scalar::Case(arms, _) if arms.iter().all(|arm| self.is_literal(arm.1)) => {
                Some(arms.len() as f64 + 1.0)
            }
            Scalar::Call(function, _) if DATE_PARTS.contains(&&*function.name) => Some(PART_VALUES),
            _ => None,
        }
    }

    fn scan_distinct(&self, scan: RelId, source: ScanSource, positions: Vec<usize>) -> Distinct {
        match source {
            _ if positions.contains(&ScanColumn::ROW_ORDINAL) => Distinct::all(self.rows(scan)),
            ScanSource::Cte(cte) => {
                let cte = self.cte(cte);
                let stored = self.distinct(
                    cte.definition,
                    &positions.iter().map(|&at| cte.columns[at]).collect(),
                );
                // A CTE is often joined to itself, where only the combinations that it has can meet.
                if positions.len() > 1 { Distinct::all(stored.count) } else { stored }
            }
            ScanSource::Table(table) if let Some(sampled) = self.sampled(table) => {
                Distinct::all(sampled.estimate_distinct(&positions))
            }
            ScanSource::Table(table) => {
                let values =
                    |&at: &usize| span(self.table(table), at).unwrap_or(self.rows(scan).sqrt());
                Distinct::all(positions.iter().map(values).product::<f64>().min(self.rows(scan)))
            }
        }
    }
}

/// The number of integers between the bounds of a column.
fn span(table: &dyn Table, position: usize) -> Option<f64> {
    let Bounds { min, max, .. } = table.bounds(position);
    Some(max?.as_int()? as f64 - min?.as_int()? as f64 + 1.0)
}
