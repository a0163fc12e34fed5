//! Every kernel, in every width and encoding, against the same operation on single values.

use fastrand::Rng;
use thalweg_plan::{Comparison, Value};

use crate::arbitrary::Column;
use crate::{Mask, Selection, Vector, ops};

/// Lengths on both sides of a word's and a register's edge.
fn for_random_cases(check: impl Fn(&mut Rng, &Column, usize)) {
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let column = Column::new(rng);
        check(rng, &column, [0, 1, 15, 63, 64, 65, 128, 200][seed as usize % 8]);
    }
}

fn random_mask(rng: &mut Rng, len: usize) -> Mask {
    let density = [0.0, 0.02, 0.5, 0.98, 1.0][rng.usize(..5)];
    Mask::from_fn(len, |_| rng.f64() < density)
}

fn values(vector: &Vector) -> Vec<Value> {
    vector.values().collect()
}

fn bits(mask: &Mask) -> Vec<bool> {
    (0..mask.len()).map(|row| mask.get(row)).collect()
}

#[test]
fn masks_behave_as_lists_of_booleans() {
    for_random_cases(|rng, _, len| {
        let mask = random_mask(rng, len);
        let set: Vec<u32> = (0..len as u32).filter(|&row| mask.get(row as usize)).collect();
        assert_eq!((mask.rows(), mask.count()), (set.clone(), set.len()));
        assert_eq!(mask.to_bytes(), bits(&mask).into_iter().map(i8::from).collect::<Vec<_>>());
        let runs = (0..len as u32).map(|row| 6 + set.partition_point(|&start| start <= row) as u32);
        assert_eq!(mask.run_numbers(7), runs.collect::<Vec<_>>());

        let cut = rng.usize(..=len);
        let mut joined = mask.slice(0..cut);
        joined.append(&mask.slice(cut..len));
        assert_eq!(joined, mask);

        let (inner, mut refined) = (random_mask(rng, set.len()), mask.clone());
        refined.refine(&inner);
        assert_eq!(refined.rows(), Selection::new(inner).apply(&set));
    });
}

#[test]
fn cutting_and_joining_keep_values() {
    for_random_cases(|rng, column, len| {
        let expected = column.values(rng, len);
        let vector = column.encode(rng, &expected);
        for same in [&vector, &vector.flat(), &vector.detached(), &vector.compacted()] {
            assert_eq!(values(same), expected);
        }

        let mask = random_mask(rng, len);
        let (kept, dropped) = (Selection::new(mask.clone()), Selection::new(!mask.clone()));
        let survivors: Vec<_> =
            kept.rows().iter().map(|&row| expected[row as usize].clone()).collect();
        assert_eq!(values(&vector.filter(&kept)), survivors);
        assert_eq!(values(&vector.take(kept.rows())), survivors);
        let parts =
            [(!mask.clone(), vector.filter(&dropped)), (mask, column.encode(rng, &survivors))];
        assert_eq!(values(&ops::interleave(&parts, len)), expected);

        let cut = rng.usize(..=len);
        let parts = [vector.slice(0..cut), column.encode(rng, &expected[cut..])];
        assert_eq!(values(&ops::concat(&parts)), expected);
    });
}

#[test]
fn comparing_and_hashing_ignore_width_and_encoding() {
    use Comparison::*;
    for_random_cases(|rng, column, len| {
        let a = column.values(rng, len);
        let b = if rng.bool() {
            column.values(rng, len)
        } else {
            vec![column.values(rng, 1).remove(0); len]
        };
        let (left, right) = (column.encode(rng, &a), column.encode(rng, &b));
        for comparison in [Eq, NotEq, Lt, LtEq, Gt, GtEq, Same, Distinct] {
            let holds = |(a, b): (&Value, &Value)| {
                comparison.holds(a.compare(b))
                    && !(comparison.is_strict() && (a.is_null() || b.is_null()))
            };
            let expected: Vec<bool> = a.iter().zip(&b).map(holds).collect();
            assert_eq!(bits(&ops::compare(comparison, &left, &right)), expected);
            assert_eq!(bits(&ops::compare(comparison.flipped(), &right, &left)), expected);
        }
        let (left, right) = (ops::hash(&left), ops::hash(&right));
        (0..len)
            .for_each(|row| assert_eq!(left[row] == right[row], a[row].compare(&b[row]).is_eq()));
    });
}
