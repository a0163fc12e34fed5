//! Chooses between storing a CTE's rows and computing them at each of its scans.

use crate::prelude::*;

/// TUNING: how many operators inlining may add, so that a chain of CTEs cannot double at each link.
const MOST_COPIED_OPERATORS: usize = 200;
/// TUNING: the widest projection that inlining copies. Joins of single rows merge into one
/// projection, whose columns would double while the operators stay few.
const MOST_COPIED_COLUMNS: usize = 1000;
/// TUNING: the longest chain of CTEs that are inlined one into the next. Until columns are pruned,
/// each link has those of all before it, so planning a chain in one piece is quadratic.
const MOST_LINKS: usize = 100;

pub fn run(memo: &mut Memo, root: RelId) -> RelId {
    if !memo.contains(root, Contains::WITH) {
        return root;
    }
    Inliner::new(memo, root).rewrite(memo, root)
}

#[derive(Default)]
struct Inliner {
    uses: Map<CteId, Uses>,
    /// The longest chain that has been inlined into the definition at hand.
    links: usize,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    /// How many recursions the CTE is defined within.
    depth: usize,
    scans: usize,
    /// Whether a recursion repeats one of its scans, or one reads row ordinals.
    must_be_stored: bool,
    is_inlined: bool,
    /// The longest chain that inlining it brings along, itself included.
    links: usize,
}

impl Inliner {
    fn new(memo: &Memo, root: RelId) -> Inliner {
        let mut inliner = Inliner::default();
        inliner.count(memo, root, 0);
        inliner
    }

    fn count(&mut self, memo: &Memo, rel: RelId, depth: usize) {
        with_stack(|| match &memo[rel] {
            _ if !memo.contains(rel, Contains::WITH | Contains::CTE_SCAN) => {}
            Rel::Scan { source: ScanSource::Cte(cte), columns } => {
                if let Some(uses) = self.uses.get_mut(cte) {
                    let reads_ordinals =
                        columns.iter().any(|column| column.position == ScanColumn::ROW_ORDINAL);
                    uses.scans += 1;
                    uses.must_be_stored |= depth > uses.depth || reads_ordinals;
                }
            }
            Rel::With { cte, definition, body, .. } => {
                self.uses.insert(*cte, Uses { depth, ..Uses::default() });
                self.count(memo, *body, depth);
                if self.uses[cte].scans > 0 {
                    self.count(memo, *definition, depth);
                }
            }
            Rel::Recursive { initial, step, .. } => {
                self.count(memo, initial.0, depth);
                self.count(memo, step.0, depth + 1);
            }
            node => node.inputs().into_iter().for_each(|input| self.count(memo, input, depth)),
        });
    }

    fn rewrite(&mut self, memo: &mut Memo, rel: RelId) -> RelId {
        match *memo.node(rel) {
            _ if !memo.contains(rel, Contains::WITH | Contains::CTE_SCAN) => rel,
            Rel::Scan { source: ScanSource::Cte(cte), ref columns } => match self.uses.get(&cte) {
                Some(uses) if uses.is_inlined => {
                    self.links = self.links.max(uses.links);
                    expand(memo, cte, columns, uses.scans > 1)
                }
                _ => rel,
            },
            Rel::With { cte, body, .. } if self.uses[&cte].scans == 0 => {
                with_stack(|| self.rewrite(memo, body))
            }
            Rel::With { cte, definition, ref columns, materialized, body } => with_stack(|| {
                let outer_links = std::mem::take(&mut self.links);
                let definition = self.rewrite(memo, definition);
                memo.define(cte, definition, columns, false);
                let uses = self.uses.entry(cte).or_default();
                uses.links = 1 + std::mem::replace(&mut self.links, outer_links);
                // As if it were written so, lest the next run of this pass join the pieces.
                let materialized = if uses.links > MOST_LINKS { Some(true) } else { materialized };
                uses.is_inlined = should_inline(memo, definition, materialized, *uses);
                let (is_inlined, body) = (uses.is_inlined, self.rewrite(memo, body));
                if is_inlined { body } else { memo.with(cte, materialized, body) }
            }),
            _ => memo.map_inputs(rel, |memo, input| self.rewrite(memo, input)),
        }
    }
}

/// The definition of `cte` under the names of a scan. Only one scan can take it without a copy.
fn expand(memo: &mut Memo, cte: CteId, scanned: &[ScanColumn], copies: bool) -> RelId {
    let ids = scanned.iter().map(|column| column.id).collect_vec();
    let mut definition = memo.cte(cte).definition;
    let mut sources =
        scanned.iter().map(|column| memo.cte(cte).columns[column.position]).collect_vec();
    if copies {
        let mut names = sources.iter().copied().zip(ids.iter().copied()).collect();
        definition = memo.copy(definition, &mut names);
        sources.iter_mut().for_each(|source| *source = names[source]);
    }
    memo.alias(definition, &ids, &sources)
}

fn should_inline(memo: &Memo, definition: RelId, materialized: Option<bool>, uses: Uses) -> bool {
    if uses.must_be_stored
        || materialized == Some(true)
        || memo.contains(definition, Contains::VOLATILE)
    {
        return false;
    }
    let may_be_copied = |node: &Rel| match node {
        Rel::Project { computed, .. } => computed.len() <= MOST_COPIED_COLUMNS,
        _ => materialized == Some(false) || is_cheap(node),
    };
    let copied = || count_if_all(memo, definition, may_be_copied);
    uses.scans == 1
        || copied().is_some_and(|operators| operators * uses.scans <= MOST_COPIED_OPERATORS)
}

/// Scanning a table again costs about what storing its rows would, and each copy can then take its
/// reader's filters.
fn is_cheap(node: &Rel) -> bool {
    matches!(
        node,
        Rel::Scan { .. }
            | Rel::Values { .. }
            | Rel::Filter { .. }
            | Rel::Project { .. }
            | Rel::SetOp { .. }
    )
}

/// The number of operators in `rel`, if all pass `test`.
fn count_if_all(memo: &Memo, rel: RelId, test: impl Fn(&Rel) -> bool) -> Option<usize> {
    let (mut count, mut pending) = (0, vec![rel]);
    while let Some(rel) = pending.pop() {
        count =
            Some(count + 1).filter(|&count| count <= MOST_COPIED_OPERATORS && test(&memo[rel]))?;
        pending.extend(memo[rel].inputs());
    }
    Some(count)
}

impl Memo<'_> {
    /// Whether a copy of `rel` has the same rows, and takes no longer than reading them from storage.
    pub fn is_cheap_to_repeat(&self, rel: RelId) -> bool {
        !self.contains(rel, Contains::VOLATILE) && count_if_all(self, rel, is_cheap).is_some()
    }

    /// Whether `definition` is nothing but a large join. Each copy of a join has the same rows, while
    /// two sums of floats, or two limits, may differ.
    pub fn is_plain_join(&self, definition: RelId) -> bool {
        let is_plain = |node: &Rel| is_cheap(node) || matches!(node, Rel::Join { .. });
        count_if_all(self, definition, is_plain).is_some() && self.is_large(definition)
    }

    /// The body of `with`, with a copy of the definition for each scan, if there are few.
    pub fn inline_cte(&mut self, with: &Rel) -> Option<RelId> {
        /// TUNING: more copies than this take long to plan, and rarely win.
        const MOST_COPIES: usize = 3;
        let &Rel::With { cte, body, .. } = with else { return None };
        let mut inliner = Inliner::default();
        inliner.uses.insert(cte, Uses::default());
        inliner.count(self, body, 0);
        let uses = inliner
            .uses
            .get_mut(&cte)
            .filter(|uses| uses.scans <= MOST_COPIES && !uses.must_be_stored)?;
        uses.is_inlined = true;
        let inlined = inliner.rewrite(self, body);
        Some(super::column_pruning::run(self, inlined, &self.output(body).clone()))
    }
}
