//! Helpers for joins that can only find a row that is known beforehand: the same row of the same
//! table, or the one that a foreign key promises.

use std::sync::Arc;

use crate::prelude::*;

/// Two scans on opposite sides of a join, with the columns of theirs that it makes equal.
pub struct Link {
    /// Its row supplies the values of the other's.
    source: RelId,
    target: RelId,
    equalities: Vec<Equality>,
}

struct Equality {
    /// What the source's column is called where it enters the join.
    column: ColumnId,
    /// In the source and in the target.
    positions: (usize, usize),
}

impl Link {
    fn equates(&self, positions: (usize, usize)) -> Option<ColumnId> {
        self.equalities.iter().find(|it| it.positions == positions).map(|it| it.column)
    }
}

impl Memo<'_> {
    /// Two scans of one table that `on` joins by a key, of which the second can be taken out.
    pub fn repeated_scan(&self, left: RelId, right: RelId, on: &[ScalarId]) -> Option<Link> {
        self.removable_links(left, right, on).find(|link| {
            let is_equated =
                |key: &Vec<usize>| key.iter().all(|&at| link.equates((at, at)).is_some());
            self.reads_one_table(link)
                && self.table(self.scan_parts(link.target).0).schema().keys.iter().any(is_equated)
        })
    }

    /// The inner join, with the source of `link` reading the columns of its target too.
    pub fn merge_scans(
        &mut self,
        left: RelId,
        right: RelId,
        on: &[ScalarId],
        link: &Link,
    ) -> RelId {
        let (table, columns) = self.scan_parts(link.source);
        let (mut columns, mut aliases) = (columns.to_vec(), Vec::new());
        for moved in self.scan_parts(link.target).1.to_vec() {
            match columns.iter().find(|column| column.position == moved.position) {
                Some(same) => aliases.push((moved.id, self.scalars.column(same.id))),
                None => columns.push(moved),
            }
        }
        let wider = self.build(Rel::Scan { source: ScanSource::Table(table), columns });
        let (mut predicates, mut sides) = (on.to_vec(), [left, right]);
        for side in &mut sides {
            *side = match self.has_removable(*side, link.target) {
                true => self.without_scan(*side, link.target, &mut predicates),
                false => self.replace(*side, &[(link.source, wider)]),
            };
        }
        self.rejoin(sides, aliases, predicates)
    }

    /// The inner join without a table that a foreign key refers to, if neither the join nor the
    /// `used` columns need more of that table than the key.
    pub fn without_referenced_table(
        &mut self,
        left: RelId,
        right: RelId,
        on: &[ScalarId],
        used: &ColumnSet,
    ) -> Option<RelId> {
        if self.references.is_empty() {
            return None;
        }
        let (target, keys) = self.removable_links(left, right, on).find_map(|link| {
            let keys = self.references_along(&link).find_map(|it| self.equated_key(&link, it))?;
            let mut read = used.union(&self.columns_in(on));
            for side in [left, right] {
                self.visit(side, Contains::ANYTHING, &mut |_, node| {
                    read.union_with(&self.columns_in(&node.scalars()));
                });
            }
            let supplied = columns_of(&keys);
            let suffices = read.intersection(self.output(link.target)).is_subset(&supplied);
            (suffices && self.are_exact(&supplied)).then_some((link.target, keys))
        })?;
        let aliases =
            keys.into_iter().map(|(key, from)| (key, self.scalars.column(from))).collect();
        let mut predicates = on.to_vec();
        let sides = [left, right].map(|side| self.without_scan(side, target, &mut predicates));
        Some(self.rejoin(sides, aliases, predicates))
    }

    /// Whether `on` finds a row of `right`, which is a whole table, for every row of `left`.
    pub fn matches_every_row(&self, left: RelId, right: RelId, on: &[ScalarId]) -> bool {
        if !matches!(self[self.under_projection(right).0], Rel::Scan { .. }) {
            return false;
        }
        self.links(left, right, on).first().is_some_and(|link| {
            let all = |test: &dyn Fn(&Equality) -> bool| link.equalities.iter().all(test);
            let finds_itself =
                self.reads_one_table(link) && all(&|it| it.positions.0 == it.positions.1);
            let is_promised = |reference: &Reference| {
                all(&|it| reference.columns.contains(&it.positions))
                    && reference.columns.iter().all(|&pair| link.equates(pair).is_some())
            };
            link.equalities.len() == on.len()
                && all(&|it| self.not_null(left).contains(it.column))
                && (finds_itself || self.references_along(link).any(is_promised))
        })
    }

    /// The links of an inner join, in both directions, whose target can be taken out. None if a
    /// hint speaks of joins, or if moving a predicate could be noticed.
    fn removable_links(
        &self,
        left: RelId,
        right: RelId,
        on: &[ScalarId],
    ) -> impl Iterator<Item = Link> {
        let is_plain = |side| !self.contains(side, Contains::VOLATILE | Contains::LATERAL_JOIN);
        let is_possible = self.tables.iter().any(|table| !table.schema().keys.is_empty())
            && self.hints.joins.is_empty()
            && is_plain(left)
            && is_plain(right)
            && !self.is_lateral(left, right)
            && !self.any_volatile(on);
        let directions = [(left, right), (right, left)].into_iter().filter(move |_| is_possible);
        directions.flat_map(move |(from, to)| {
            let links = self.links(from, to, on).into_iter();
            links.filter(move |link| self.has_removable(to, link.target))
        })
    }

    fn links(&self, from: RelId, to: RelId, on: &[ScalarId]) -> Vec<Link> {
        let mut links: Vec<Link> = Vec::new();
        for equality in on.chunks(1) {
            if matches!(self[equality[0]], Scalar::Compare(Comparison::Eq, ..))
                && let Some((column, other)) = self.equated_columns(from, to, equality).next()
                && let Some((source, at)) = self.origin(from, column)
                && let Some((target, other_at)) = self.origin(to, other)
            {
                let equality = Equality { column, positions: (at, other_at) };
                match links.iter_mut().find(|it| (it.source, it.target) == (source, target)) {
                    Some(link) => link.equalities.push(equality),
                    None => links.push(Link { source, target, equalities: vec![equality] }),
                }
            }
        }
        links
    }

    /// The scan of a table that `column` comes from, and its position there. Each row of `rel` has
    /// one row of that scan, or NULLs in its place.
    fn origin(&self, mut rel: RelId, mut column: ColumnId) -> Option<(RelId, usize)> {
        loop {
            match &self[rel] {
                Rel::Scan { source: ScanSource::Table(_), columns } => {
                    return Some((rel, columns.iter().find(|it| it.id == column)?.position));
                }
                Rel::Project { input, computed, .. }
                    if let Some(&value) = lookup(computed, column) =>
                {
                    (rel, column) = (*input, self.scalars.as_column(value)?);
                }
                Rel::Aggregate { .. } => return None,
                node => rel = self.input_with(node, column)?,
            }
        }
    }

    fn scan_parts(&self, scan: RelId) -> (TableId, &[ScanColumn]) {
        let Rel::Scan { source: ScanSource::Table(table), columns } = &self[scan] else {
            unreachable!("links are between scans of tables")
        };
        (*table, columns)
    }

    fn scanned_table(&self, scan: RelId) -> &Arc<dyn Table> {
        &self.tables[self.scan_parts(scan).0.index()]
    }

    fn reads_one_table(&self, link: &Link) -> bool {
        Arc::ptr_eq(self.scanned_table(link.source), self.scanned_table(link.target))
    }

    /// The foreign keys from the source's table to the target's.
    fn references_along(&self, link: &Link) -> impl Iterator<Item = &Reference> {
        let (child, parent) = (self.scan_parts(link.source).0, self.scanned_table(link.target));
        self.references
            .iter()
            .filter(move |it| it.child == child && Arc::ptr_eq(&it.parent, parent))
    }

    /// Each column of the referenced key with the one that refers to it, if `link` equates them all.
    fn equated_key(&self, link: &Link, reference: &Reference) -> Option<Vec<(ColumnId, ColumnId)>> {
        let pair = |&positions: &(usize, usize)| {
            let key =
                self.scan_parts(link.target).1.iter().find(|it| it.position == positions.1)?;
            Some((key.id, link.equates(positions)?))
        };
        reference.columns.iter().map(pair).collect()
    }

    /// Whether only filters and inner joins stand between `rel` and `scan`.
    fn has_removable(&self, mut rel: RelId, scan: RelId) -> bool {
        let column = self.output(scan).iter().next();
        while let node @ (Rel::Filter { .. } | Rel::Join { kind: JoinKind::Inner, .. }) = &self[rel]
        {
            match column.and_then(|column| self.input_with(node, column)) {
                Some(input) => rel = input,
                None => return false,
            }
        }
        rel == scan
    }

    /// `rel` without `scan`, if that is removable. The predicates above the scan go to `lifted`.
    fn without_scan(&mut self, rel: RelId, scan: RelId, lifted: &mut Vec<ScalarId>) -> RelId {
        if !self.has_removable(rel, scan) {
            return rel;
        }
        lifted.extend(self[rel].scalars());
        let inputs = self[rel].inputs().into_iter();
        let inputs =
            with_stack(|| inputs.map(|it| self.without_scan(it, scan, lifted)).collect_vec());
        let joined = inputs.into_iter().reduce(|a, b| self.join(JoinKind::Inner, a, b, Vec::new()));
        joined.unwrap_or_else(|| self.unit())
    }

    /// The predicates find their places again by the rules that push them down.
    fn rejoin(
        &mut self,
        sides: [RelId; 2],
        aliases: Vec<Computed>,
        predicates: Vec<ScalarId>,
    ) -> RelId {
        let product = self.join(JoinKind::Inner, sides[0], sides[1], Vec::new());
        let predicates = self.inline(&predicates, &aliases);
        let joined = self.filter(product, predicates);
        self.project(joined, aliases)
    }
}
