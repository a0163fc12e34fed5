//! Copies of parts with new column ids, as a plan that reads a stream twice needs.

use foldhash::HashMap;
use thalweg_plan::{
    ColumnId, CteId, Field, Query, Rel, RelId, Result, Scalar, ScalarId, ScanSource, bail,
    with_stack,
};

use super::{Builder, Origin, Part};
use crate::interpreter::Interpreter;

struct Renaming<'a> {
    from: &'a Builder<'a>,
    to: &'a Builder<'a>,
    columns: HashMap<ColumnId, ColumnId>,
    /// Whether a column that is not listed gets a new id, rather than stay.
    renames_all: bool,
    scalars: HashMap<ScalarId, ScalarId>,
    ctes: HashMap<CteId, CteId>,
}

impl Part {
    pub fn copy(&self, cx: &Interpreter) -> Result<Part> {
        // A stream that is joined to itself over and over doubles each time.
        const MOST_OPERATORS: usize = 200_000;
        if cx.ir.ir.borrow().relation_count() > MOST_OPERATORS {
            bail!(InvalidInput, "the script's plans have more than {MOST_OPERATORS} operators");
        }
        let mut renaming = Renaming::new(&cx.ir, &cx.ir, HashMap::default(), true);
        let mut copy = Part { rel: renaming.rel(self.rel), ..self.clone() };
        renaming.part(&mut copy);
        Ok(copy)
    }

    /// Makes the part read other columns. Its relation is left to the caller.
    pub fn rename_columns(&mut self, cx: &Interpreter, columns: HashMap<ColumnId, ColumnId>) {
        Renaming::new(&cx.ir, &cx.ir, columns, false).part(self);
    }
}

impl Builder<'_> {
    /// A query that holds only what `root` needs, and so keeps no other source open.
    pub(super) fn extract(&self, root: RelId, output: Vec<(String, ColumnId)>) -> Query {
        let own = Builder::new(self.functions);
        let mut renaming = Renaming::new(self, &own, HashMap::default(), true);
        let root = renaming.rel(root);
        let output = output.into_iter().map(|(name, it)| (name, renaming.column(it))).collect();
        Query { ir: own.ir.take(), root, output }
    }
}

impl<'a> Renaming<'a> {
    fn new(
        from: &'a Builder,
        to: &'a Builder,
        columns: HashMap<ColumnId, ColumnId>,
        all: bool,
    ) -> Renaming<'a> {
        let (scalars, ctes) = Default::default();
        Renaming { from, to, columns, renames_all: all, scalars, ctes }
    }

    fn part(&mut self, part: &mut Part) {
        let values = part.columns.iter_mut().map(|column| &mut column.value);
        values.chain(&mut part.is_live).for_each(|value| *value = self.scalar(*value));
        part.order.iter_mut().for_each(|key| key.column = self.column(key.column));
        if let Some(numbering) = &mut part.numbering {
            numbering.column = self.column(numbering.column);
            numbering.covers = numbering.covers.iter().map(|it| self.column(it)).collect();
        }
        if let Some(windows) = &mut part.empty_windows {
            windows.index = self.column(windows.index);
        }
        if let Origin::Series { ordinal } | Origin::Grouped { ordinal } = &mut part.origin {
            *ordinal = self.column(*ordinal);
        }
    }

    fn column(&mut self, column: ColumnId) -> ColumnId {
        let Renaming { from, to, renames_all, .. } = *self;
        *self.columns.entry(column).or_insert_with(|| match renames_all {
            true => {
                let Field { name, ty } = from.ir.borrow().scalars[column].clone();
                to.new_column(&name, ty)
            }
            false => column,
        })
    }

    fn scalar(&mut self, id: ScalarId) -> ScalarId {
        if let Some(&done) = self.scalars.get(&id) {
            return done;
        }
        let scalar = self.from.ir.borrow().scalars[id].clone();
        let renamed = match scalar {
            Scalar::Column(column) => Scalar::Column(self.column(column)),
            other => with_stack(|| other.map_operands(|operand| self.scalar(operand))),
        };
        let copy = self.to.node(renamed, self.from.ty(id));
        let copy = self.from.fact(id).map_or(copy, |fact| self.to.note(copy, fact));
        self.scalars.insert(id, copy);
        copy
    }

    fn rel(&mut self, id: RelId) -> RelId {
        let mut rel = self.from.rel(id);
        with_stack(|| rel.replace_inputs(|input| self.rel(input)));
        rel.replace_columns(&mut |column| self.column(column));
        rel.replace_scalars(|scalar| self.scalar(scalar));
        match &mut rel {
            Rel::With { cte, .. } | Rel::Scan { source: ScanSource::Cte(cte), .. } => {
                *cte = *self.ctes.entry(*cte).or_insert_with(|| self.to.ir.borrow_mut().new_cte());
            }
            Rel::Scan { source: ScanSource::Table(table), .. } => {
                let rows = self.from.ir.borrow()[*table].clone();
                *table = self.to.ir.borrow_mut().add_table(rows);
            }
            _ => {}
        }
        self.to.add(rel)
    }
}
