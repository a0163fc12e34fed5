//! Choosing elements of a list by position.

use std::ops::Range;

use thalweg_plan::{Result, Value, bail};
use thalweg_vector::{Ints, Lists, simd};

use crate::lists::*;
use crate::registry::{Call, Kernel, functions};
use crate::rows::{Input, complete_rows, kernel, strictly};

functions! { Scalar:
    /// The number of elements.
    "length len array_length": "ANY[] -> BIGINT" => |_| lengths();
    /// The same, for the first dimension, which is the only one that may be asked for.
    "array_length": "ANY[], const BIGINT -> BIGINT" => |call| match call.constant(1) {
        Some(Value::Int(1)) => lengths(),
        _ => bail!(NotImplemented, "array_length knows only the dimension 1"),
    };
    /// `list[position]`, where the first is 1 and the last is -1. NULL if there is no such element.
    "array_extract list_extract list_element": "T[], BIGINT -> T", makes_null => |call| {
        let ty = call.result.clone();
        kernel(move |batch| {
            let (lists, wanted) =
                (batch.columns[0].lists(), i64::open(batch.columns.get(1)));
            let chosen = Vec::from_iter(
                (0..batch.rows).map(|row| element(lists.range(row), wanted[row])),
            );
            Ok(strictly(take_or_null(&lists.elements, &ty, &chosen), batch))
        })
    };
    /// `list[from:to:step]`: the elements between two positions, both included.
    "array_slice list_slice": "T[], BIGINT, BIGINT, BIGINT? -> T[]", can_fail => slice;
    /// The list without its last element.
    "array_pop_back": "T[] -> T[]"
        => |call| rearranged(call, |all, out| out.extend(all.clone().take(all.len().max(1) - 1)));
    /// The list without its first element.
    "array_pop_front": "T[] -> T[]" => |call| rearranged(call, |all, out| out.extend(all.skip(1)));
    /// The list backwards.
    "list_reverse array_reverse": "T[] -> T[]"
        => |call| rearranged(call, |all, out| out.extend(all.rev()));
    /// The elements at the positions that the second list gives.
    "list_select array_select": "T[], BIGINT[] -> T[]", can_fail
        => |call| guided(call, |list, _, position| Some(element(list, position.max(0))));
    /// The elements at whose positions the second list is true.
    "list_where array_where": "T[], BOOLEAN[] -> T[]", can_fail
        => |call| guided(call, |list, at, truth| (truth != 0).then(|| element(list, at + 1)));
}

pub fn lengths() -> Result<Kernel> {
    kernel(|batch| {
        let lengths = simd::map(&batch.columns[0].lists().lengths, i64::from);
        Ok(strictly(Ints::narrowed(lengths), batch))
    })
}

fn element(list: Range<usize>, position: i64) -> u32 {
    let index = if position < 0 { list.len() as i64 + position } else { position - 1 };
    if (0..list.len() as i64).contains(&index) {
        (list.start as i64 + index) as u32
    } else {
        NO_ELEMENT
    }
}

/// The indexes, from 0, that lie between two positions.
pub fn slice_range(len: usize, from: i64, to: i64) -> Range<usize> {
    let len = len as i64;
    let start = if from < 0 { len + from } else { from - 1 }.clamp(0, len);
    let end = if to < 0 { len + to + 1 } else { to }.clamp(start, len);
    start as usize..end as usize
}

fn slice(call: &Call) -> Result<Kernel> {
    let ty = call.result.clone();
    kernel(move |batch| {
        let lists = batch.columns[0].lists();
        let [from, to] = [1, 2].map(|at| i64::open(batch.columns.get(at)));
        let steps = Option::<i64>::open(batch.columns.get(3));
        choose_elements(&complete_rows(batch), &lists.elements, &ty, &mut |row, chosen| {
            let (list, step) = (lists.range(row), steps.as_ref().map_or(1, |steps| steps[row]));
            let between = |from, to| {
                positions(slice_range(list.len(), from, to)).map(|at| at + list.start as u32)
            };
            let stride = step.unsigned_abs() as usize;
            match step {
                0 => bail!(InvalidInput, "the step of a slice cannot be zero"),
                1.. => chosen.extend(between(from[row], to[row]).step_by(stride)),
                _ => chosen.extend(between(to[row], from[row]).rev().step_by(stride)),
            }
            Ok(())
        })
    })
}

fn rearranged(call: &Call, choose: fn(Range<u32>, &mut Vec<u32>)) -> Result<Kernel> {
    let ty = call.result.clone();
    kernel(move |batch| {
        let lists = batch.columns[0].lists();
        choose_elements(&complete_rows(batch), &lists.elements, &ty, &mut |row, chosen| {
            choose(positions(lists.range(row)), chosen);
            Ok(())
        })
    })
}

/// `choose` sees the first list, and the index and value of each element of the second.
fn guided(call: &Call, choose: fn(Range<usize>, i64, i64) -> Option<u32>) -> Result<Kernel> {
    let (name, ty) = (call.name.to_owned(), call.result.clone());
    kernel(move |batch| {
        let (lists, guides): (_, Lists) =
            (batch.columns[0].lists(), packed_lists(&batch.columns[1])?);
        let values = i64::open(Some(&guides.elements));
        choose_elements(&complete_rows(batch), &lists.elements, &ty, &mut |row, chosen| {
            for (index, at) in (0..).zip(guides.range(row)) {
                if !guides.elements.is_valid(at) {
                    bail!(InvalidInput, "the second list of {name} cannot hold a NULL");
                }
                chosen.extend(choose(lists.range(row), index, values[at]));
            }
            Ok(())
        })
    })
}
