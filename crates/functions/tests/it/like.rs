use thalweg_functions::scalar_kernel;
use thalweg_plan::{Argument, DataType, Value};
use thalweg_vector::{Batch, Strings, Vector};

fn is_like(text: &[char], pattern: &[char]) -> bool {
    match (pattern, text) {
        ([], _) => text.is_empty(),
        (['%', rest @ ..], _) => (0..=text.len()).any(|skipped| is_like(&text[skipped..], rest)),
        ([wanted, rest @ ..], [first, others @ ..]) => {
            (*wanted == '_' || wanted == first) && is_like(others, rest)
        }
        _ => false,
    }
}

/// Texts that lie end to end in one buffer are searched as one, and a hit may span two of them.
#[test]
fn like_agrees_with_its_definition_however_the_texts_lie() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut word = |letters: &[char], most: usize| -> Vec<char> {
        (0..random.usize(..=most)).map(|_| letters[random.usize(..letters.len())]).collect()
    };
    let texts: Vec<Vec<char>> = (0..150).map(|_| word(&['a', 'b', 'é'], 20)).collect();
    let in_order = Vector::from(texts.iter().map(String::from_iter).collect::<Strings>());
    let backwards: Vec<u32> = (0..150).rev().collect();
    for _ in 0..400 {
        let pattern = word(&['a', 'a', 'b', 'b', 'é', '%', '%', '_'], 7);
        let constant = Value::text(&String::from_iter(&pattern));
        let text = Argument::of_type(DataType::Varchar);
        let arguments =
            [text.clone(), Argument { constant: Some(constant.clone()), ..text.clone() }];
        let varying =
            scalar_kernel("~~", &[text.clone(), text.clone()], &DataType::Boolean).unwrap();
        let kernel = scalar_kernel("~~", &arguments, &DataType::Boolean).unwrap();
        let select = |texts: Vector| {
            let patterns = Vector::constant(&DataType::Varchar, &constant, 150);
            let batch = Batch::new(vec![texts, patterns], 150);
            assert_eq!(varying.select(&batch), kernel.select(&batch), "{pattern:?}");
            kernel.select(&batch).unwrap()
        };
        let expected = texts.iter().map(|text| is_like(text, &pattern)).collect();
        assert_eq!(select(in_order.clone()), expected, "{pattern:?}");
        assert_eq!(select(in_order.take(&backwards)), expected.take(&backwards), "{pattern:?}");
    }
}
