//! Nested values as strings, so that what hashes, groups and sorts strings serves them too.

use thalweg_plan::{Value, float_rank};

use crate::{Strings, StringsBuilder, Vector};

/// For each row, bytes that compare as its value does.
pub fn canonical_bytes(vector: &Vector) -> Strings {
    let mut strings = StringsBuilder::with_capacity(vector.len(), 0);
    let mut bytes = Vec::new();
    for value in vector.values() {
        bytes.clear();
        encode(&value, &mut bytes);
        strings.push(&bytes);
    }
    strings.finish()
}

fn encode(value: &Value, out: &mut Vec<u8>) {
    const END: u8 = 0;
    const PRESENT: u8 = 1;
    const NULL: u8 = 2;
    let unsigned = |int: i128| (int ^ i128::MIN).to_be_bytes();
    out.push(if value.is_null() { NULL } else { PRESENT });
    match value {
        Value::Null => {}
        Value::Int(int) => out.extend(unsigned(*int)),
        Value::Float(float) => out.extend((float_rank(*float) ^ i64::MIN).to_be_bytes()),
        Value::Interval(interval) => out.extend(unsigned(interval.rank())),
        Value::Bytes(bytes) => {
            for &byte in &**bytes {
                out.push(byte);
                if byte == END {
                    out.push(PRESENT);
                }
            }
            out.extend([END, END]);
        }
        Value::List(members) | Value::Struct(members) => {
            members.iter().for_each(|member| encode(member, out));
            out.push(END);
        }
    }
}
