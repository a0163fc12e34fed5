//! Vectors as bytes, which only the build that wrote them reads.
//!
//! Every part starts at a multiple of 16 bytes, so that a vector can point into what was read.

use std::sync::Arc;

use bytemuck::Pod;
use thalweg_vector::{
    Buffer, Data, Dictionary, Int, IntRange, Ints, Lists, Mask, ScalarBuffer, Strings, Vector,
    with_ints,
};

pub const ALIGNMENT: usize = 16;

const INTS: u32 = 0;
const FLOATS: u32 = 1;
const STRINGS: u32 = 2;
const INTERVALS: u32 = 3;
const LISTS: u32 = 4;
const STRUCT: u32 = 5;
const DICTIONARY: u32 = 6;
const CONSTANT: u32 = 7;

/// Writes only what the vector's rows use of the buffers that it shares.
pub fn encode(vector: &Vector, out: &mut Vec<u8>) {
    let vector = vector.copied();
    // The form, the rows, whether any is NULL, and a number whose meaning the form gives.
    let mut head = |form, detail: usize| {
        let has_nulls = u32::from(vector.validity().is_some());
        put(out, &[form, vector.len() as u32, has_nulls, detail as u32]);
        vector.validity().inspect(|validity| put(out, validity.words()));
    };
    match vector.data() {
        Data::Ints(ints) => {
            let ints = ints.clone().narrow();
            head(INTS, ints.width().bytes());
            put(out, &[ints.range().min, ints.range().max]);
            with_ints!(ints, values => put(out, values));
        }
        Data::Floats(floats) => {
            head(FLOATS, 0);
            put(out, floats);
        }
        Data::Strings(strings) => {
            head(STRINGS, strings.buffers().len());
            put(out, strings.views());
            for buffer in strings.buffers().iter() {
                put(out, &[buffer.len() as u64]);
                put(out, buffer);
            }
        }
        Data::Intervals(bits) => {
            head(INTERVALS, 0);
            put(out, bits);
        }
        Data::Lists(lists) => {
            head(LISTS, 0);
            put(out, &lists.starts);
            put(out, &lists.lengths);
            encode(&lists.elements, out);
        }
        Data::Struct(fields) => {
            head(STRUCT, fields.len());
            fields.iter().for_each(|field| encode(field, out));
        }
        Data::Dictionary(Dictionary { codes, entries }) => {
            head(DICTIONARY, 0);
            encode(&codes.clone().into(), out);
            encode(&Strings::clone(entries).into(), out);
        }
        Data::Constant(row) => {
            head(CONSTANT, 0);
            encode(row, out);
        }
    }
}

fn put<T: Pod>(out: &mut Vec<u8>, values: &[T]) {
    out.extend_from_slice(bytemuck::cast_slice(values));
    out.resize(out.len().next_multiple_of(ALIGNMENT), 0);
}

pub struct Decoder {
    bytes: Buffer,
    next: usize,
}

impl Decoder {
    pub fn new(bytes: Buffer) -> Decoder {
        Decoder { bytes, next: 0 }
    }

    pub fn vector(&mut self) -> Vector {
        let head = ScalarBuffer::<u32>::from(self.take::<u32>(4));
        let (form, rows, has_nulls, detail) = (head[0], head[1] as usize, head[2] == 1, head[3]);
        let words = has_nulls.then(|| self.take::<u64>(rows.div_ceil(64)));
        let validity = words.map(|words| Mask::from_words(words.typed_data().to_vec(), rows));
        let data = match form {
            INTS => Data::Ints(match detail {
                1 => self.ints::<i8>(rows),
                2 => self.ints::<i16>(rows),
                4 => self.ints::<i32>(rows),
                8 => self.ints::<i64>(rows),
                _ => self.ints::<i128>(rows),
            }),
            FLOATS => Data::Floats(self.take::<f64>(rows).into()),
            STRINGS => {
                let views = self.take::<u128>(rows);
                let buffers = (0..detail).map(|_| {
                    let length = self.take::<u64>(1).typed_data::<u64>()[0];
                    self.take::<u8>(length as usize)
                });
                Data::Strings(Strings::new(views, buffers.collect()))
            }
            INTERVALS => Data::Intervals(self.take::<i128>(rows).into()),
            LISTS => {
                let [starts, lengths] = [(); 2].map(|()| self.take::<u32>(rows).into());
                Data::Lists(Lists { starts, lengths, elements: Arc::new(self.vector()) })
            }
            STRUCT => Data::Struct((0..detail).map(|_| self.vector()).collect()),
            DICTIONARY => {
                let codes = self.vector().ints().into_owned();
                let entries = Arc::new(self.vector().strings().into_owned());
                Data::Dictionary(Dictionary { codes, entries })
            }
            _ => Data::Constant(Arc::new(self.vector())),
        };
        Vector::new(data, rows).with_validity(validity.as_ref())
    }

    fn ints<T: Int>(&mut self, rows: usize) -> Ints {
        let ends = ScalarBuffer::<i128>::from(self.take::<i128>(2));
        Ints::with_range::<T>(self.take::<T>(rows), IntRange::new(ends[0], ends[1]))
    }

    fn take<T>(&mut self, count: usize) -> Buffer {
        let part = self.bytes.slice_with_length(self.next, count * size_of::<T>());
        self.next += part.len().next_multiple_of(ALIGNMENT);
        part
    }
}
