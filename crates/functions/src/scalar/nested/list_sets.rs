//! Searching and sorting lists, and treating them as sets.

use foldhash::{HashMap, HashSet};
use thalweg_plan::{Argument, Comparison, Result, bail};
use thalweg_vector::{Batch, Ints, Lists, Vector, ops};

use crate::lists::*;
use crate::registry::{Call, Kernel, Typed, functions};
use crate::rows::{complete_rows, each_of, each_row, kernel};

functions! { Scalar:
    /// Whether the list has this element. An empty list has not even NULL.
    "list_contains list_has array_contains array_has contains": "T[], T -> BOOLEAN",
        sees_nulls, makes_null
        => |_| contains(Vector::clone);
    /// The position of this element, which may be NULL, from 1. NULL if the list has none.
    "list_position list_indexof array_position array_indexof": "T[], T -> INTEGER",
        sees_nulls, makes_null
        => |_| {
            kernel(|batch| {
                let (lists, found) = search(&batch.columns[0], Vector::clone, &batch.columns[1])?;
                let position = |row: usize| i64::from(found[row] - lists.starts[row]) + 1;
                each_of(batch.columns[0].valid_rows(), |row| {
                    Ok((found[row] != NO_ELEMENT).then(|| position(row)))
                })
            })
        };
    /// Whether the lists have an element in common, NULLs aside.
    "list_has_any array_has_any &&": "T[], T[] -> BOOLEAN"
        => |_| relation(|a, b| !a.is_disjoint(b));
    /// Whether the first list has every element of the second, NULLs aside.
    "list_has_all array_has_all @>": "T[], T[] -> BOOLEAN" => |_| relation(|a, b| a.is_superset(b));
    /// Whether the second list has every element of the first, NULLs aside.
    "<@": "T[], T[] -> BOOLEAN" => |_| relation(|a, b| a.is_subset(b));
    /// The elements that both lists have, once each and without NULLs.
    "list_intersect array_intersect": "T[], T[] -> T[]", sees_nulls, makes_null => distinct;
    /// The elements once each, without NULLs.
    "list_distinct array_distinct": "T[] -> T[]" => distinct;
    /// The number of different elements, NULLs aside.
    "list_unique array_unique": "ANY[] -> UBIGINT" => |_| kernel(|batch| {
        let sets = Sets::new(batch)?;
        each_row(batch, |row| Ok(sets.keys(0, row).len()))
    });
    /// The list in order: 'ASC' or 'DESC', and then 'NULLS LAST' or 'NULLS FIRST'.
    "list_sort array_sort": "T[], const VARCHAR?, VARCHAR? -> T[]", typed_by(check_order) => sort;
    /// The list in descending order, with 'NULLS LAST' or 'NULLS FIRST'.
    "list_reverse_sort array_reverse_sort": "T[], const VARCHAR? -> T[]", typed_by(check_order)
        => sort;
    /// The positions of the elements in the order that `list_sort` gives them.
    "list_grade_up array_grade_up grade_up": "ANY[], const VARCHAR?, VARCHAR? -> BIGINT[]",
        typed_by(check_order) => sort;
}

/// The lists, and where among all their elements each row's first has the key `wanted`.
pub fn search(
    vector: &Vector,
    key: fn(&Vector) -> Vector,
    wanted: &Vector,
) -> Result<(Lists, Vec<u32>)> {
    // TUNING: hashing an element costs about as much as comparing it this many times.
    const COMPARISONS: usize = 16;
    let lists = vector.lists();
    let total: usize = lists.lengths.iter().map(|&length| length as usize).sum();
    if total > COMPARISONS * (lists.elements.len() + wanted.len()) {
        let found = search_shared(&lists, &key(&lists.elements), wanted);
        return Ok((lists.into_owned(), found));
    }
    let lists = packed_lists(vector)?;
    let owners = owners(&lists);
    let mut found = vec![NO_ELEMENT; wanted.len()];
    ops::compare(Comparison::Same, &key(&lists.elements), &wanted.take(&owners)).for_each(|at| {
        let first = &mut found[owners[at] as usize];
        *first = (*first).min(at as u32);
    });
    Ok((lists, found))
}

/// Where many rows share one list, as they do a constant, it is indexed once.
fn search_shared(lists: &Lists, elements: &Vector, wanted: &Vector) -> Vec<u32> {
    let all = ops::concat([elements, wanted]);
    let keys = equality_keys(&all);
    let key = |at: usize| all.is_valid(at).then(|| keys[at]);
    let (mut indexed, mut index) = (0..0, HashMap::default());
    let find = |row: usize| {
        if lists.range(row) != indexed {
            indexed = lists.range(row);
            index = indexed.clone().rev().map(|at| (key(at), at as u32)).collect();
        }
        index.get(&key(elements.len() + row)).copied().unwrap_or(NO_ELEMENT)
    };
    (0..wanted.len()).map(find).collect()
}

pub fn contains(key: fn(&Vector) -> Vector) -> Result<Kernel> {
    kernel(move |batch| {
        let (lists, found) = search(&batch.columns[0], key, &batch.columns[1])?;
        let is_known = |row: usize| batch.columns[1].is_valid(row) || lists.lengths[row] == 0;
        each_of(batch.columns[0].valid_rows(), |row| {
            Ok(is_known(row).then_some(found[row] != NO_ELEMENT))
        })
    })
}

/// The lists of all arguments, with keys that compare across them.
struct Sets {
    lists: Vec<Lists>,
    elements: Vector,
    keys: Vec<i64>,
}

impl Sets {
    fn new(batch: &Batch) -> Result<Sets> {
        let lists: Vec<Lists> = batch.columns.iter().map(packed_lists).collect::<Result<_>>()?;
        let elements = ops::concat(lists.iter().map(|lists| &*lists.elements));
        Ok(Sets { keys: equality_keys(&elements), lists, elements })
    }

    fn members(&self, argument: usize, row: usize) -> impl Iterator<Item = usize> {
        let base: usize = self.lists[..argument].iter().map(|lists| lists.elements.len()).sum();
        let members = self.lists[argument].range(row).map(move |at| base + at);
        members.filter(|&at| self.elements.is_valid(at))
    }

    fn keys(&self, argument: usize, row: usize) -> HashSet<i64> {
        self.members(argument, row).map(|at| self.keys[at]).collect()
    }
}

fn relation(holds: fn(&HashSet<i64>, &HashSet<i64>) -> bool) -> Result<Kernel> {
    kernel(move |batch| {
        let sets = Sets::new(batch)?;
        each_row(batch, |row| Ok(holds(&sets.keys(0, row), &sets.keys(1, row))))
    })
}

/// The first list's elements that the last list has, once each.
fn distinct(call: &Call) -> Result<Kernel> {
    let ty = call.result.clone();
    kernel(move |batch| {
        let sets = Sets::new(batch)?;
        choose_elements(&batch.columns[0].valid_rows(), &sets.elements, &ty, &mut |row, chosen| {
            let mut wanted = sets.keys(batch.columns.len() - 1, row);
            let firsts = sets.members(0, row).filter(|&at| wanted.remove(&sets.keys[at]));
            chosen.extend(firsts.map(|at| at as u32));
            Ok(())
        })
    })
}

/// Whether the order is descending, and whether NULLs come first.
fn order(name: &str, arguments: &[Argument]) -> Result<(bool, bool)> {
    let (mut descends, mut nulls_first) = (name.contains("reverse"), false);
    for word in arguments[1..].iter().filter_map(|it| it.constant.as_ref()?.as_str()) {
        match &*word.to_uppercase().replace('_', " ") {
            "ASC" | "ASCENDING" => descends = false,
            "DESC" | "DESCENDING" => descends = true,
            "NULLS FIRST" => nulls_first = true,
            "NULLS LAST" => nulls_first = false,
            _ => bail!(Binder, "an order is ASC, DESC, NULLS FIRST or NULLS LAST, not '{word}'"),
        }
    }
    Ok((descends, nulls_first))
}

fn check_order(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    order(typed.name, arguments).map(drop)
}

fn sort(call: &Call) -> Result<Kernel> {
    let (descends, nulls_first) = order(call.name, call.arguments)?;
    let gives_positions = call.name == "list_grade_up";
    kernel(move |batch| {
        let lists = packed_lists(&batch.columns[0])?;
        let keys = order_keys(&lists.elements);
        let mut order: Vec<u32> = positions(0..keys.len()).collect();
        for row in 0..batch.rows {
            order[lists.range(row)].sort_by_key(|&at| match lists.elements.is_valid(at as usize) {
                true => (nulls_first, keys[at as usize] ^ -i64::from(descends)),
                false => (!nulls_first, 0),
            });
        }
        let elements = if gives_positions {
            let position = |(&at, row): (&u32, u32)| i64::from(at - lists.starts[row as usize]) + 1;
            Ints::narrowed(Vec::from_iter(order.iter().zip(owners(&lists)).map(position))).into()
        } else {
            lists.elements.take(&order)
        };
        let sorted = Vector::from(Lists { elements: elements.into(), ..lists });
        Ok(sorted.with_validity(Some(&complete_rows(batch))))
    })
}
