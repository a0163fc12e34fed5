//! From the plan's expressions to a program.

use std::sync::Arc;

use foldhash::HashMap;
use thalweg_functions::{ScalarKernel, cast_kernel, scalar_kernel};
use thalweg_plan::{
    Argument, ColumnId, Result, Scalar, ScalarId, Scalars, Storage, bail, with_stack,
};
use thalweg_vector::{Batch, Vector};

use super::{Node, NodeId, Op, Program};
use crate::keys::KeyIndex;
use crate::layout::Layout;

/// With `per_entry`, each largest part that reads a single string column becomes [`Op::PerEntry`].
pub fn compile(
    scalars: &Scalars,
    input: &Layout,
    roots: &[ScalarId],
    per_entry: bool,
) -> Result<Arc<Program>> {
    let (nodes, compiled, columns) = Default::default();
    let mut compiler = Compiler { scalars, input, per_entry, nodes, compiled, columns };
    let roots = compiler.all(roots)?;
    Ok(Arc::new(Program { nodes: compiler.nodes, roots }))
}

struct Compiler<'a> {
    scalars: &'a Scalars,
    input: &'a Layout,
    per_entry: bool,
    nodes: Vec<Node>,
    compiled: HashMap<ScalarId, NodeId>,
    columns: HashMap<ColumnId, NodeId>,
}

impl Compiler<'_> {
    fn all(&mut self, ids: &[ScalarId]) -> Result<Vec<NodeId>> {
        ids.iter().map(|&id| self.node(id)).collect()
    }

    fn node(&mut self, id: ScalarId) -> Result<NodeId> {
        if let Scalar::Column(column) = self.scalars[id] {
            return self.column(column);
        }
        if let Some(&node) = self.compiled.get(&id) {
            self.nodes[node].is_shared = true;
            return Ok(node);
        }
        let op = with_stack(|| self.op(id))?;
        let is_cheap = self.is_cheap(&op);
        self.nodes.push(Node { op, ty: self.scalars.ty(id).clone(), is_shared: false, is_cheap });
        self.compiled.insert(id, self.nodes.len() - 1);
        Ok(self.nodes.len() - 1)
    }

    fn column(&mut self, column: ColumnId) -> Result<NodeId> {
        if let Some(&node) = self.columns.get(&column) {
            self.nodes[node].is_shared = true;
            return Ok(node);
        }
        let (op, ty) = (Op::Column(self.input.position(column)?), self.scalars[column].ty.clone());
        let is_cheap = matches!(ty.storage(), Storage::Int | Storage::Float);
        self.nodes.push(Node { op, ty, is_shared: false, is_cheap });
        self.columns.insert(column, self.nodes.len() - 1);
        Ok(self.nodes.len() - 1)
    }

    fn op(&mut self, id: ScalarId) -> Result<Op> {
        let scalars = self.scalars;
        let ty = scalars.ty(id);
        if let Some(column) = self.only_string_read(id) {
            let body = compile(scalars, &Layout::new([column]), &[id], false)?;
            return Ok(Op::PerEntry { input: self.column(column)?, body });
        }
        Ok(match &scalars[id] {
            Scalar::Column(column) => Op::Column(self.input.position(*column)?),
            Scalar::Literal(value) => Op::Literal(Vector::constant(ty, value, 1)),
            Scalar::Compare(op, a, b) => Op::Compare(*op, self.node(*a)?, self.node(*b)?),
            Scalar::And(ids) => self.connective(false, ids)?,
            Scalar::Or(ids) => self.connective(true, ids)?,
            Scalar::Not(input) => Op::Not(self.node(*input)?),
            Scalar::IsNull(input) => Op::IsNull(self.node(*input)?),
            Scalar::In(input, list) => self.membership(*input, list)?,
            Scalar::Case(arms, otherwise) => {
                let arms =
                    arms.iter().map(|&(when, then)| Ok((self.node(when)?, self.node(then)?)));
                Op::Case(arms.collect::<Result<_>>()?, self.node(*otherwise)?)
            }
            Scalar::Coalesce(ids) => Op::Coalesce(self.all(ids)?),
            Scalar::Try(input) => Op::Try(self.node(*input)?),
            cast @ (Scalar::Cast(input) | Scalar::TryCast(input)) => {
                let lenient = matches!(cast, Scalar::TryCast(_));
                let mut kernel = cast_kernel(scalars.ty(*input), ty, lenient)?;
                if let Some(column) = scalars.as_column(*input).filter(|_| scalars.can_fail(id)) {
                    kernel = blaming(kernel, &scalars[column].name);
                }
                Op::Call { kernel, arguments: vec![self.node(*input)?], only_passes_nulls: false }
            }
            Scalar::Call(function, ids) => {
                let argument = |&id: &ScalarId| Argument {
                    constant: scalars.as_literal(id).cloned(),
                    ..Argument::of_type(scalars.ty(id).clone())
                };
                let arguments: Vec<_> = ids.iter().map(argument).collect();
                let custom = function.custom.as_ref().and_then(|it| it.0.downcast_ref().cloned());
                let built_in = || scalar_kernel(&function.name, &arguments, ty);
                Op::Call {
                    kernel: custom.map_or_else(built_in, Ok)?,
                    arguments: self.all(ids)?,
                    only_passes_nulls: function.strict && !function.makes_null,
                }
            }
            Scalar::MapList { list, element, position, body } => {
                let (captured, body) = self.lambda(&[*element, *position], *body)?;
                Op::MapList { list: self.node(*list)?, captured, body }
            }
            Scalar::FoldList { list, initial, accumulator, element, position, body } => {
                let (captured, body) = self.lambda(&[*accumulator, *element, *position], *body)?;
                Op::FoldList {
                    list: self.node(*list)?,
                    initial: self.node(*initial)?,
                    captured,
                    body,
                }
            }
            Scalar::Parameter(_) => bail!(Internal, "a parameter has no value"),
            Scalar::Subquery { .. } => bail!(Internal, "a subquery reached the executor"),
        })
    }

    /// The other columns that `body` captures, and its program over `parameters` and then those.
    fn lambda(
        &mut self,
        parameters: &[ColumnId],
        body: ScalarId,
    ) -> Result<(Vec<NodeId>, Arc<Program>)> {
        let scalars = self.scalars;
        let layout = Layout::new(parameters.iter().copied().chain(scalars.columns(body).iter()));
        let captured = layout.columns()[parameters.len()..].iter().map(|&outer| self.column(outer));
        Ok((captured.collect::<Result<_>>()?, compile(scalars, &layout, &[body], true)?))
    }

    /// Operands that can fail go last, so that they seldom need a second try.
    fn connective(&mut self, decisive: bool, operands: &[ScalarId]) -> Result<Op> {
        let mut operands = operands.to_vec();
        operands.sort_by_key(|&operand| self.scalars.can_fail(operand));
        Ok(Op::Connective { decisive, operands: self.all(&operands)? })
    }

    fn membership(&mut self, input: ScalarId, list: &[ScalarId]) -> Result<Op> {
        // TUNING: up to here, a comparison for each item is quicker than one lookup.
        const MOST_COMPARISONS: usize = 8;
        let scalars = self.scalars;
        let constant = |&id: &ScalarId| scalars.as_literal(id).filter(|value| !value.is_null());
        let values: Vec<_> = list.iter().filter_map(constant).collect();
        let is_indexed = values.len() > MOST_COMPARISONS;
        let constants = is_indexed
            .then(|| Box::new(KeyIndex::of_values(Vector::from_values(scalars.ty(input), values))));
        let others = list.iter().filter(|id| !is_indexed || constant(id).is_none());
        let others = others.map(|&id| self.node(id)).collect::<Result<_>>()?;
        Ok(Op::In { input: self.node(input)?, constants, others })
    }

    fn only_string_read(&self, id: ScalarId) -> Option<ColumnId> {
        let mut columns = self.scalars.columns(id).iter();
        let (column, second) = (columns.next()?, columns.next());
        let is_string = self.scalars[column].ty.storage() == Storage::Bytes;
        let applies = self.per_entry && second.is_none() && !self.scalars.is_volatile(id);
        (applies && is_string).then_some(column)
    }

    fn is_cheap(&self, op: &Op) -> bool {
        let all_cheap = |nodes: &[NodeId]| nodes.iter().all(|&node| self.nodes[node].is_cheap);
        match op {
            Op::Literal(_) => true,
            Op::Compare(_, a, b) => all_cheap(&[*a, *b]),
            Op::Connective { operands, .. } => all_cheap(operands),
            Op::Not(input) | Op::IsNull(input) => all_cheap(&[*input]),
            Op::In { input, constants: None, others } => all_cheap(&[*input]) && all_cheap(others),
            _ => false,
        }
    }
}

/// The same kernel, with the name of the column that it reads in its errors.
fn blaming(kernel: Arc<dyn ScalarKernel>, column: &str) -> Arc<dyn ScalarKernel> {
    let context = format!("column \"{column}\"");
    Arc::new(move |arguments: &Batch| {
        kernel.call(arguments).map_err(|error| error.within(&context))
    })
}
