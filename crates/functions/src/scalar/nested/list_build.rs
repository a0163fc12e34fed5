//! Making lists.

use thalweg_plan::calendar::is_finite_timestamp;
use thalweg_plan::{Argument, DataType, Field, Interval, Result, Value, bail};
use thalweg_vector::{Batch, Ints, Lists, Mask, Vector, ops};

use crate::lists::*;
use crate::registry::{Call, Kernel, Typed, functions};
use crate::rows::{Input, complete_rows, kernel};
use crate::scalar::general::constant;
use crate::scalar::time::arithmetic::add_interval;

functions! { Scalar:
    /// `[a, b]`: the list of the arguments, NULLs too.
    "list_value list_pack": "T... -> T[]", sees_nulls => |call| match call.arguments {
        [] => constant(call.result.clone(), Value::List([].into())),
        _ => kernel(|batch| Ok(lists_across(&batch.columns, batch.rows))),
    };
    /// The lists joined, leaving out NULLs.
    "list_concat list_cat array_concat array_cat": "T[], T[]... -> T[]", sees_nulls => concat;
    /// The same for two lists.
    "+ add": "T[], T[] -> T[]", sees_nulls => concat;
    /// The list, for which NULL is empty, with one more element at its end.
    "list_append array_append array_push_back": "T[], T -> T[]", sees_nulls
        => |call| with_element(call, 1);
    /// The list, for which NULL is empty, with one more element at its start.
    "list_prepend array_prepend": "T, T[] -> T[]", sees_nulls => |call| with_element(call, 0);
    /// The same, with the list first.
    "array_push_front": "T[], T -> T[]", sees_nulls => |call| {
        let prepend = with_element(call, 0)?;
        kernel(move |batch| {
            prepend.call(&Batch::new(batch.columns.iter().rev().cloned().collect(), batch.rows))
        })
    };
    /// The lists of a list joined, leaving out NULLs.
    "flatten": "T[][] -> T[]" => flatten;
    /// So many copies of a list, joined.
    "repeat": "T[], BIGINT -> T[]", can_fail => repeat;
    /// The list cut to a length, or filled up with NULL or with the third argument.
    "list_resize array_resize": "T[], BIGINT, T? -> T[]", sees_nulls, can_fail => resize;
    /// For each position, a struct of the lists' elements there. A NULL list is empty.
    "list_zip array_zip": "ANY[], ANY[]... -> STRUCT[]", sees_nulls, typed_by(zipped_type) => zip;
    /// The numbers or times from a start, or 0, up to an end, in steps of 1 or as given.
    "range": "BIGINT, BIGINT?, BIGINT? -> BIGINT[]; INSTANT, INSTANT, INTERVAL -> INSTANT[]",
        can_fail
        => |call| series(call, false);
    /// The same, with the end included.
    "generate_series":
        "BIGINT, BIGINT?, BIGINT? -> BIGINT[]; INSTANT, INSTANT, INTERVAL -> INSTANT[]", can_fail
        => |call| series(call, true);
}

fn concat(call: &Call) -> Result<Kernel> {
    let ty = call.result.clone();
    kernel(move |batch| concat_lists(&batch.columns, &ty))
}

pub fn concat_lists(columns: &[Vector], ty: &DataType) -> Result<Vector> {
    let parts: Vec<Lists> = columns.iter().map(packed_lists).collect::<Result<_>>()?;
    let elements = ops::concat(parts.iter().map(|part| &*part.elements));
    choose_elements(&Mask::filled(columns[0].len(), true), &elements, ty, &mut |row, chosen| {
        let mut base = 0;
        for part in &parts {
            chosen.extend(positions(part.range(row)).map(|at| base + at));
            base += part.elements.len() as u32;
        }
        Ok(())
    })
}

fn with_element(call: &Call, at: usize) -> Result<Kernel> {
    let ty = call.result.clone();
    kernel(move |batch| {
        let mut columns = batch.columns.clone();
        columns[at] = lists_across(&batch.columns[at..=at], batch.rows);
        concat_lists(&columns, &ty)
    })
}

fn flatten(call: &Call) -> Result<Kernel> {
    let ty = call.result.clone();
    kernel(move |batch| {
        let outer = packed_lists(&batch.columns[0])?;
        let inner = packed_lists(&outer.elements)?;
        choose_elements(&complete_rows(batch), &inner.elements, &ty, &mut |row, chosen| {
            chosen.extend(outer.range(row).flat_map(|list| positions(inner.range(list))));
            Ok(())
        })
    })
}

fn repeat(call: &Call) -> Result<Kernel> {
    let ty = call.result.clone();
    kernel(move |batch| {
        let (lists, counts) = (batch.columns[0].lists(), i64::open(batch.columns.get(1)));
        choose_elements(&complete_rows(batch), &lists.elements, &ty, &mut |row, chosen| {
            let length = lists.range(row).len().saturating_mul(counts[row].max(0) as usize);
            check_element_count(length.saturating_add(chosen.len()))?;
            chosen.extend(positions(lists.range(row)).cycle().take(length));
            Ok(())
        })
    })
}

fn resize(call: &Call) -> Result<Kernel> {
    let ty = call.result.clone();
    kernel(move |batch| {
        let (lists, lengths) = (packed_lists(&batch.columns[0])?, &batch.columns[1]);
        let elements = ops::concat([&*lists.elements].into_iter().chain(batch.columns.get(2)));
        choose_elements(&batch.columns[0].valid_rows(), &elements, &ty, &mut |row, chosen| {
            let Ok(length) = usize::try_from(lengths.value(row).as_int().unwrap_or(0)) else {
                bail!(InvalidInput, "the length of a list cannot be negative");
            };
            check_element_count(length.saturating_add(chosen.len()))?;
            let filler =
                batch.columns.get(2).map_or(NO_ELEMENT, |_| (lists.elements.len() + row) as u32);
            chosen
                .extend(positions(lists.range(row)).chain(std::iter::repeat(filler)).take(length));
            Ok(())
        })
    })
}

fn zipped_type(_: &[Argument], typed: &mut Typed) -> Result<()> {
    let fields = typed.arguments.iter().filter_map(DataType::element).map(|ty| Field::new("", ty));
    typed.result = DataType::list(DataType::Struct(fields.collect()));
    Ok(())
}

fn zip(call: &Call) -> Result<Kernel> {
    let types: Vec<DataType> = call.arguments.iter().filter_map(|it| it.ty.element()).collect();
    kernel(move |batch| {
        let parts: Vec<Lists> = batch.columns.iter().map(packed_lists).collect::<Result<_>>()?;
        let longest = |row: usize| parts.iter().map(|part| part.lengths[row]).max().unwrap_or(0);
        let lengths: Vec<u32> = (0..batch.rows).map(longest).collect();
        let field = |(part, ty): (&Lists, &DataType)| {
            let padded = |(row, &length): (usize, &u32)| {
                positions(part.range(row))
                    .chain(std::iter::repeat(NO_ELEMENT))
                    .take(length as usize)
            };
            take_or_null(
                &part.elements,
                ty,
                &Vec::from_iter(lengths.iter().enumerate().flat_map(padded)),
            )
        };
        let fields: Vec<Vector> = parts.iter().zip(&types).map(field).collect();
        let count = fields[0].len();
        Ok(Lists::from_lengths(lengths, struct_of(fields, count)).into())
    })
}

fn series(call: &Call, includes_end: bool) -> Result<Kernel> {
    let is_temporal = call.ty(0) != DataType::BigInt;
    kernel(move |batch: &Batch| {
        let column = |at: usize| {
            Option::<i64>::open(batch.columns.get(at).filter(|_| at < 2 || !is_temporal))
        };
        let (first, second, steps) = (i64::open(batch.columns.first()), column(1), column(2));
        let intervals = Option::<Interval>::open(batch.columns.get(2).filter(|_| is_temporal));
        let fill = |row: usize, out: &mut Vec<i64>| {
            let (start, end) =
                second.as_ref().map_or((0, first[row]), |ends| (first[row], ends[row]));
            match Input::get(&intervals, row) {
                Some(step) => times(start, end, step, includes_end, out),
                None => {
                    numbers(start, end, steps.as_ref().map_or(1, |it| it[row]), includes_end, out)
                }
            }
        };
        build_lists(&complete_rows(batch), fill, |ints| Ints::narrowed(ints).into())
    })
}

/// How many steps stay short of the end, or reach it.
fn step_count(distance: i128, step: i128, includes_end: bool) -> usize {
    let room = distance * step.signum() - i128::from(!includes_end);
    if step == 0 || room < 0 {
        0
    } else {
        usize::try_from(room / step.abs() + 1).unwrap_or(usize::MAX)
    }
}

fn numbers(start: i64, end: i64, step: i64, includes_end: bool, out: &mut Vec<i64>) -> Result<()> {
    let count = step_count(i128::from(end) - i128::from(start), step.into(), includes_end);
    check_element_count(count.saturating_add(out.len()))?;
    out.extend((0..count as i64).map(|steps| start.wrapping_add(steps.wrapping_mul(step))));
    Ok(())
}

fn times(
    start: i64,
    end: i64,
    step: Interval,
    includes_end: bool,
    out: &mut Vec<i64>,
) -> Result<()> {
    let fields = [step.months.into(), step.days.into(), step.micros];
    let (forward, backward) = (fields.iter().any(|&it| it > 0), fields.iter().any(|&it| it < 0));
    if (forward && backward) || !is_finite_timestamp(start) || !is_finite_timestamp(end) {
        bail!(InvalidInput, "a series needs finite ends and an interval of one sign");
    }
    let about = step_count(i128::from(end) - i128::from(start), step.rank(), includes_end);
    check_element_count(about.saturating_add(out.len()))?;
    let is_inside = |&time: &i64| {
        (forward || backward) && if time == end { includes_end } else { (time < end) == forward }
    };
    out.extend(
        std::iter::successors(Some(start), |&it| add_interval(it, step, 1)).take_while(is_inside),
    );
    Ok(())
}
