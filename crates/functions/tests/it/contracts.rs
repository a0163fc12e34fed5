//! The optimizer trusts what a function declares, and the executor that encodings do not matter.

use std::sync::Arc;

use thalweg_functions::{Registry, cast, scalar_kernel};
use thalweg_plan::DataType::{self, *};
use thalweg_plan::{Argument, Field, Function, FunctionKind, Functions, Signature, Value};
use thalweg_vector::{Batch, Mask, Strings, Vector};

/// Each type with its edge values.
fn samples() -> Vec<(DataType, Vector)> {
    let fields = Struct([Field::new("a", Integer), Field::new("b", Varchar)].into());
    let texts = [
        (Integer, "0;1;-3;2;7"),
        (BigInt, "0;2;-1;9223372036854775807;-9223372036854775808"),
        (UBigInt, "0;3;18446744073709551615"),
        (Double, "0;0.5;-2.5;1e308;nan;-inf"),
        (Decimal { precision: 4, scale: 1 }, "0;2.5;-999.9"),
        (Varchar, ";a;day;%Y;$.a;[1];(;UTC;ä text past a view ÿ;DESC;sum;[\"INT\"]"),
        (Blob, r";a;\xFF"),
        (Date, "1970-01-01;2024-02-29;0001-01-01 (BC);infinity;5877641-12-31"),
        (Timestamp, "1969-12-31 23:59:59.5;2024-02-29;-infinity;294000-01-01"),
        (TimestampNs, "1969-12-31 23:59:59.5;2024-02-29;1677-09-23;2262-04-10"),
        (Time, "00:00;24:00;12:30:01.5"),
        (Interval, "0 days;1 month;-1 day;178000000 years;9000000000000 seconds"),
        (Json, r#"null;[1,"a"];{"a":{"b":2.50}}"#),
        (DataType::list(Integer), "[];[1];[2,null,2]"),
        (DataType::list(Varchar), "[];[day];[b,null]"),
        (DataType::list(Boolean), "[];[true];[false,null]"),
        (DataType::list(DataType::list(Integer)), "[];[[1],null]"),
        (DataType::list(fields.clone()), "[];[{a:1,b:x}];[null]"),
        (fields, "{a:1,b:x};{a:null,b:null}"),
        (Struct([Field::new("", Integer), Field::new("", BigInt)].into()), "(1,2);(null,7)"),
        (Uuid, "00112233-4455-6677-8899-aabbccddeeff;0196f97a-db14-71c3-9132-9f0b1334466f"),
        (Map(Arc::new(Varchar), Arc::new(Integer)), "{};{a=1,b=null}"),
        (Enum(["x".into(), "y".into()].into()), "x;y"),
    ];
    let parse = |(ty, texts): (DataType, &str)| {
        let texts = Vector::from(texts.split(';').collect::<Strings>());
        (ty.clone(), cast(&texts, &Varchar, &ty).unwrap())
    };
    texts.map(parse).into()
}

/// These make results as large as an argument says.
const GROWING: &[&str] = &["range", "generate_series"];

#[test]
fn every_scalar_function_keeps_its_promises() {
    let (samples, mut random) = (samples(), fastrand::Rng::with_seed(5));
    let sample_of = |ty: &DataType| samples.iter().position(|(own, _)| own == ty);
    let scalars =
        Registry.names().into_iter().filter(|it| Registry.kind(it) == Some(FunctionKind::Scalar));
    for name in scalars {
        let mut calls = 0;
        for attempt in 0..1_000_000 {
            if calls >= 25 || (calls > 0 && attempt > 5000) {
                break;
            }
            // Arguments of one type are far likelier to fit than any others.
            let usual = [random.usize(..samples.len()), sample_of(&Varchar).unwrap(), 0];
            let (mut arguments, mut columns) = (Vec::new(), Vec::new());
            for position in 0..[1, 2, 3, 1, 2, 3, 4, 6, 0][attempt % 9] {
                let (ty, values) = &samples[if random.u8(..4) == 0 {
                    random.usize(..samples.len())
                } else {
                    usual[random.usize(..3)]
                }];
                let row = if GROWING.contains(&name) { 1 } else { random.usize(..values.len()) };
                let (constant, name) = (
                    random.bool().then(|| values.value(row)),
                    name.starts_with("struct_")
                        .then(|| format!("f{position}"))
                        .filter(|_| attempt % 2 == 0),
                );
                arguments.push(Argument { constant, name, ..Argument::of_type(ty.clone()) });
                columns.push(values.slice(row..row + 1));
            }
            // Flux's calendar functions take up to six counts, and then a zone and its offset.
            if name.starts_with("flux_") && arguments.len() == 1 && random.bool() {
                let counts =
                    (0..random.usize(..7)).map(|_| (BigInt, Value::Int(random.i128(0..2))));
                let zone = [(Varchar, Value::text("Europe/Paris")), (BigInt, Value::Int(0))];
                for (ty, value) in counts.chain(zone) {
                    columns.push(Vector::from_values(&ty, [&value]));
                    arguments.push(Argument { constant: Some(value), ..Argument::of_type(ty) });
                }
            }
            if let Ok(signature) = Registry.resolve_scalar(name, &arguments) {
                calls += usize::from(check(signature, arguments, columns).is_some());
            }
        }
        assert!(calls > 0, "no call of {name} was tried");
    }
}

fn check(
    signature: Signature<Function>,
    mut arguments: Vec<Argument>,
    mut columns: Vec<Vector>,
) -> Option<()> {
    let Signature { function, arguments: types, result } = signature;
    for ((argument, column), ty) in arguments.iter_mut().zip(&mut columns).zip(types) {
        *column = cast(column, &argument.ty, &ty).ok()?.flat().into_owned();
        let constant = argument.constant.take().map(|_| column.value(0));
        *argument = Argument { constant, ..Argument::of_type(ty) };
    }
    let row = Batch::new(columns.clone(), 1).row(0);
    let call = format!("{}{row:?} of {arguments:?}", function.name);
    let kernel = scalar_kernel(&function.name, &arguments, &result).ok()?;
    let run = |rows: usize, f: &dyn Fn(usize, &Vector) -> Vector| {
        let batch =
            Batch::new(columns.iter().enumerate().map(|(at, it)| f(at, it)).collect(), rows);
        let vector = kernel.call(&batch).ok()?;
        assert_eq!(vector.len(), rows, "{call}");
        Some(vector.values().last().unwrap_or(Value::Null))
    };

    let flat = run(1, &|_, column| column.clone());
    assert!(flat.is_some() || function.can_fail, "{call} failed");
    let has_null = row.iter().any(Value::is_null);
    assert!(flat != Some(Value::Null) || function.makes_null || has_null, "{call} gave NULL");
    if let Some((int, limits)) = flat.as_ref().and_then(Value::as_int).zip(result.int_range()) {
        assert!(limits.contains(&int), "{call} left {result}");
    }
    assert!(run(0, &|_, column| column.slice(0..0)).is_some(), "{call} on no rows");
    if !function.volatile {
        assert_eq!(run(3, &|_, column| column.repeat(0, 3)), flat, "{call} on constants");
    }
    for hidden in
        (0..columns.len()).filter(|&at| function.strict && arguments[at].constant.is_none())
    {
        let none = Mask::filled(1, false);
        let under_null =
            run(1, &|at, column| column.clone().with_validity((at == hidden).then_some(&none)));
        assert_eq!(under_null, Some(Value::Null), "{call} with argument {hidden} NULL");
    }
    Some(())
}
