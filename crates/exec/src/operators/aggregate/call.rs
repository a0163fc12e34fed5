//! One aggregate call: its kernel, and the FILTER, DISTINCT and ORDER BY that stand before it.

use thalweg_functions::{Accumulator, AggregateKernel, Groups, aggregate_kernel};
use thalweg_plan::{AggregateCall, ColumnId, DataType, Result};
use thalweg_vector::{Batch, Ints, Mask, Selection, simd};

use crate::keys::GroupTable;
use crate::layout::Layout;
use crate::operators::Stages;
use crate::operators::sort::Ordering;

pub struct Call {
    pub kernel: AggregateKernel,
    arguments: Vec<usize>,
    argument_types: Vec<DataType>,
    filter: Option<usize>,
    distinct: bool,
    ordering: Ordering,
}

impl Stages {
    pub(in crate::operators) fn call(
        &self,
        input: &Layout,
        result: ColumnId,
        call: &AggregateCall,
    ) -> Result<Call> {
        let (argument_types, result) = (self.types(&call.arguments), &self.plan.scalars[result].ty);
        Ok(Call {
            kernel: aggregate_kernel(&call.name, &argument_types, &call.parameters, result)?,
            arguments: input.positions(call.arguments.iter().copied())?,
            argument_types,
            filter: call.filter.map(|filter| input.position(filter)).transpose()?,
            distinct: call.distinct,
            ordering: Ordering::new(input, &call.ordering)?,
        })
    }
}

impl Call {
    /// Whether a group's rows may be aggregated in parts, in any order.
    pub fn is_mergeable(&self) -> bool {
        self.kernel.mergeable && !self.distinct && self.ordering.0.is_empty()
    }

    /// Adds the rows of `input` that pass the FILTER. For a mergeable call only.
    pub fn update(
        &self,
        state: &mut dyn Accumulator,
        groups: &GroupIds,
        input: &Batch,
    ) -> Result<()> {
        let arguments = input.project(&self.arguments);
        let Some(filter) = self.filter else {
            return state.update(groups.as_groups(), &arguments.columns);
        };
        let passed = Selection::new(input.columns[filter].true_rows());
        state.update(groups.filter(&passed).as_groups(), &arguments.filter(&passed).columns)
    }

    /// The rows of `input` in the order in which the call must see them.
    pub fn order(&self, input: &Batch) -> Vec<u32> {
        self.ordering.sort(input)
    }

    /// Each row's place in that order, if the call has an ORDER BY.
    pub fn places(&self, input: &Batch) -> Option<Vec<u32>> {
        (!self.ordering.0.is_empty()).then(|| {
            let mut places = vec![0; input.rows];
            self.order(input)
                .iter()
                .zip(0..)
                .for_each(|(&row, place)| places[row as usize] = place);
            places
        })
    }
}

/// The group of each row of a batch.
pub struct GroupIds {
    count: usize,
    pub ids: Vec<u32>,
    masks: Option<Vec<Mask>>,
}

impl GroupIds {
    pub fn new(ids: Vec<u32>, count: usize) -> GroupIds {
        let masks = match count {
            1 => Some(vec![Mask::filled(ids.len(), true)]),
            ..=Groups::FEW => {
                let narrow = simd::map(&ids, |id| id as u8);
                Some((0..count as u8).map(|group| simd::test(&narrow, |id| id == group)).collect())
            }
            _ => None,
        };
        GroupIds { count, ids, masks }
    }

    pub fn as_groups(&self) -> Groups<'_> {
        Groups { count: self.count, ids: &self.ids, masks: self.masks.as_deref() }
    }

    fn filter(&self, rows: &Selection) -> GroupIds {
        GroupIds::new(rows.apply(&self.ids), self.count)
    }
}

/// Hands rows to one accumulator, less those that the call's FILTER or DISTINCT drops.
pub struct Feeder<'a> {
    call: &'a Call,
    /// For DISTINCT, the combinations of arguments and group so far.
    seen: Option<GroupTable>,
}

impl Feeder<'_> {
    pub fn new(call: &Call) -> Feeder<'_> {
        let types = [&call.argument_types[..], &[DataType::Integer]].concat();
        Feeder { call, seen: call.distinct.then(|| GroupTable::new(&types)) }
    }

    /// Adds `rows` of `input`, each to the group beside it.
    pub fn feed(
        &mut self,
        state: &mut dyn Accumulator,
        input: &Batch,
        rows: &[u32],
        mut groups: GroupIds,
    ) -> Result<()> {
        let mut arguments = input.project(&self.call.arguments).take(rows);
        if let Some(filter) = self.call.filter {
            let passed = Selection::new(input.columns[filter].take(rows).true_rows());
            (arguments, groups) = (arguments.filter(&passed), groups.filter(&passed));
        }
        if let (Some(seen), 1..) = (&mut self.seen, arguments.rows) {
            let ids = Ints::measured(simd::map(&groups.ids, |id| id as i32));
            let keys = [&arguments.columns[..], &[ids.into()]].concat();
            let (_, firsts) = seen.assign(&keys, arguments.rows);
            (arguments, groups) = (arguments.filter(&firsts), groups.filter(&firsts));
        }
        state.update(groups.as_groups(), &arguments.columns)
    }

    pub fn byte_size(&self) -> usize {
        self.seen.as_ref().map_or(0, GroupTable::byte_size)
    }
}
