//! A column of values of one type.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use thalweg_plan::{DataType, Interval, Value};

use crate::{IntRange, Ints, Mask, ScalarBuffer, Selection, Strings, simd};

#[derive(Clone, Debug)]
pub struct Vector {
    data: Data,
    /// The rows that are not NULL, in every encoding. `None` means all.
    validity: Option<Arc<Mask>>,
    len: usize,
}

/// The first six variants are flat, one for each [`Storage`](thalweg_plan::Storage). A slot under a
/// NULL holds an arbitrary but well-formed value.
#[derive(Clone, Debug)]
pub enum Data {
    Ints(Ints),
    Floats(ScalarBuffer<f64>),
    Strings(Strings),
    /// Each as [`Interval::to_bits`] gives it.
    Intervals(ScalarBuffer<i128>),
    Lists(Lists),
    Struct(Arc<[Vector]>),
    Dictionary(Dictionary),
    /// One flat row, whose own validity means nothing, standing for all.
    Constant(Arc<Vector>),
}

/// Strings as positions in `entries`, which may hold duplicates and strings that no row uses.
#[derive(Clone, Debug)]
pub struct Dictionary {
    pub codes: Ints,
    /// Shared by many vectors, so its address is the key to whatever was computed from it.
    pub entries: Arc<Strings>,
}

/// Lists as stretches of `elements`, in any order and possibly overlapping.
#[derive(Clone, Debug)]
pub struct Lists {
    pub starts: ScalarBuffer<u32>,
    pub lengths: ScalarBuffer<u32>,
    pub elements: Arc<Vector>,
}

impl Lists {
    /// Lists that follow one another in `elements`.
    pub fn from_lengths(lengths: Vec<u32>, elements: Vector) -> Lists {
        let ends =
            lengths.iter().scan(0, |end, &length| Some(std::mem::replace(end, *end + length)));
        Lists { starts: ends.collect(), lengths: lengths.into(), elements: Arc::new(elements) }
    }

    #[inline]
    pub fn range(&self, row: usize) -> Range<usize> {
        let start = self.starts[row] as usize;
        start..start + self.lengths[row] as usize
    }

    /// The lengths added up.
    pub fn total_length(&self) -> usize {
        simd::fold(&self.lengths, 0, |total, length| total + length as usize)
    }

    /// Whether most of the elements are in no list. Compacting any other lists could multiply them.
    pub fn is_sparse(&self) -> bool {
        2 * self.total_length() < self.elements.len()
    }

    /// The same lists, following one another, with no element that none of them holds.
    pub fn compacted(&self) -> Lists {
        let rows = (0..self.starts.len()).flat_map(|row| self.range(row));
        let rows: Vec<u32> = rows.map(|row| row as u32).collect();
        Lists::from_lengths(self.lengths.to_vec(), self.elements.take(&rows))
    }

    fn map(&self, f: impl Fn(&ScalarBuffer<u32>) -> ScalarBuffer<u32>) -> Lists {
        Lists {
            starts: f(&self.starts),
            lengths: f(&self.lengths),
            elements: self.elements.clone(),
        }
    }
}

impl Vector {
    pub fn new(data: Data, len: usize) -> Vector {
        Vector { data, validity: None, len }
    }

    /// Makes NULL every row that `validity` leaves out, besides those that already are.
    pub fn with_validity(mut self, validity: Option<&Mask>) -> Vector {
        match (validity, &mut self.validity) {
            (None, _) => {}
            (Some(validity), Some(own)) => *Arc::make_mut(own) &= validity,
            (Some(validity), own) => {
                assert_eq!(validity.len(), self.len);
                *own = (!validity.all()).then(|| Arc::new(validity.clone()));
            }
        }
        self
    }

    /// The slots as they are, with no row NULL.
    pub fn without_validity(&self) -> Vector {
        Vector::new(self.data.clone(), self.len)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn data(&self) -> &Data {
        &self.data
    }

    #[inline]
    pub fn validity(&self) -> Option<&Mask> {
        self.validity.as_deref()
    }

    /// The rows that are not NULL.
    pub fn valid_rows(&self) -> Mask {
        self.validity().cloned().unwrap_or_else(|| Mask::filled(self.len, true))
    }

    #[inline]
    pub fn is_valid(&self, row: usize) -> bool {
        self.validity.as_ref().is_none_or(|validity| validity.get(row))
    }

    /// The vector in a flat encoding.
    pub fn flat(&self) -> Cow<'_, Vector> {
        let data = match &self.data {
            Data::Dictionary(Dictionary { codes, entries }) => {
                Data::Strings(entries.take(&codes.to_rows()))
            }
            Data::Constant(row) => match &row.data {
                Data::Ints(ints) => Data::Ints(Ints::repeat(ints.get(0), self.len)),
                _ => row.take(&vec![0; self.len]).data,
            },
            _ => return Cow::Borrowed(self),
        };
        Cow::Owned(Vector { data, validity: self.validity.clone(), len: self.len })
    }

    /// The rows of a boolean vector that are true.
    pub fn true_rows(&self) -> Mask {
        let mut mask = simd::test(&self.ints().as_width::<i8>(), |truth| truth != 0);
        self.validity().inspect(|&validity| mask &= validity);
        mask
    }

    pub fn value(&self, row: usize) -> Value {
        if self.is_valid(row) { self.slot(row) } else { Value::Null }
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = Value> + '_ {
        (0..self.len).map(|row| self.value(row))
    }

    fn slot(&self, row: usize) -> Value {
        match &self.data {
            Data::Ints(ints) => Value::Int(ints.get(row)),
            Data::Floats(floats) => Value::Float(floats[row]),
            Data::Strings(strings) => Value::Bytes(strings.get(row).into()),
            Data::Intervals(bits) => Value::Interval(Interval::from_bits(bits[row])),
            Data::Lists(lists) => {
                Value::List(lists.range(row).map(|at| lists.elements.value(at)).collect())
            }
            Data::Struct(fields) => {
                Value::Struct(fields.iter().map(|field| field.value(row)).collect())
            }
            Data::Dictionary(Dictionary { codes, entries }) => {
                Value::Bytes(entries.get(codes.get(row) as usize).into())
            }
            Data::Constant(only) => only.slot(0),
        }
    }

    pub fn slice(&self, rows: Range<usize>) -> Vector {
        let (start, len) = (rows.start, rows.len());
        if len == self.len {
            return self.clone();
        }
        let data = match &self.data {
            Data::Ints(ints) => Data::Ints(ints.slice(rows.clone())),
            Data::Floats(floats) => Data::Floats(floats.slice(start, len)),
            Data::Strings(strings) => Data::Strings(strings.slice(rows.clone())),
            Data::Intervals(bits) => Data::Intervals(bits.slice(start, len)),
            Data::Lists(lists) => Data::Lists(lists.map(|part| part.slice(start, len))),
            Data::Struct(fields) => each_field(fields, |field| field.slice(rows.clone())),
            Data::Dictionary(dictionary) => dictionary.recoded(|codes| codes.slice(rows.clone())),
            Data::Constant(_) => self.data.clone(),
        };
        self.subset(data, len, |validity| validity.slice(rows))
    }

    pub fn take(&self, rows: &[u32]) -> Vector {
        let data = match &self.data {
            Data::Ints(ints) => Data::Ints(ints.take(rows)),
            Data::Floats(floats) => Data::Floats(simd::gather(floats, rows).into()),
            Data::Strings(strings) => Data::Strings(strings.take(rows)),
            Data::Intervals(bits) => Data::Intervals(simd::gather(bits, rows).into()),
            Data::Lists(lists) => Data::Lists(lists.map(|part| simd::gather(part, rows).into())),
            Data::Struct(fields) => each_field(fields, |field| field.take(rows)),
            Data::Dictionary(dictionary) => dictionary.recoded(|codes| codes.take(rows)),
            Data::Constant(_) => self.data.clone(),
        };
        self.subset(data, rows.len(), |validity| validity.take(rows))
    }

    /// As [`take`](Self::take), but NULL wherever `present` is clear, whatever the row there.
    pub fn take_or_null(&self, ty: &DataType, rows: &[u32], present: &Mask) -> Vector {
        if !present.any() {
            return Vector::nulls(ty, rows.len());
        }
        let last = self.len as u32 - 1;
        self.take(&simd::map(rows, move |row| row.min(last))).with_validity(Some(present))
    }

    pub fn filter(&self, selection: &Selection) -> Vector {
        let data = match &self.data {
            _ if selection.keeps_all() => return self.clone(),
            Data::Ints(ints) => Data::Ints(ints.filter(selection)),
            Data::Floats(floats) => Data::Floats(selection.apply(floats).into()),
            Data::Dictionary(dictionary) => dictionary.recoded(|codes| codes.filter(selection)),
            Data::Constant(_) => self.data.clone(),
            _ => return self.take(selection.rows()),
        };
        self.subset(data, selection.count(), |validity| validity.take(selection.rows()))
    }

    /// One row, `len` times.
    pub fn repeat(&self, row: usize, len: usize) -> Vector {
        let data = match &self.data {
            Data::Constant(_) => self.data.clone(),
            _ => Data::Constant(Arc::new(self.slice(row..row + 1).flat().without_validity())),
        };
        let validity = (!self.is_valid(row)).then(|| Arc::new(Mask::filled(len, false)));
        Vector { data, validity, len }
    }

    /// The same values, holding on to little memory that they do not need. For vectors that
    /// outlive the chunk that they were cut from.
    pub fn detached(&self) -> Vector {
        let data = match &self.data {
            Data::Strings(strings) => Data::Strings(strings.detached()),
            Data::Dictionary(dictionary) if !dictionary.is_small() => {
                return self.flat().detached();
            }
            Data::Lists(lists) if lists.is_sparse() => {
                let lists = lists.compacted();
                Data::Lists(Lists { elements: Arc::new(lists.elements.detached()), ..lists })
            }
            Data::Struct(fields) => each_field(fields, Vector::detached),
            _ => return self.clone(),
        };
        Vector { data, validity: self.validity.clone(), len: self.len }
    }

    /// As [`detached`](Self::detached), with flat strings always copied, to lie in order.
    pub fn copied(&self) -> Vector {
        match &self.data {
            Data::Dictionary(dictionary) if dictionary.is_small() => self.clone(),
            Data::Strings(_) | Data::Dictionary(_) => {
                Vector::from(self.strings().copied()).with_validity(self.validity())
            }
            _ => self.detached(),
        }
    }

    /// The bytes that the vector keeps alive, counting a shared dictionary whole.
    pub fn byte_size(&self) -> usize {
        let data = match &self.data {
            Data::Ints(ints) => ints.byte_size(),
            Data::Floats(floats) => size_of_val(&**floats),
            Data::Strings(strings) => strings.byte_size(),
            Data::Intervals(bits) => size_of_val(&**bits),
            Data::Lists(lists) => 2 * size_of_val(&*lists.starts) + lists.elements.byte_size(),
            Data::Struct(fields) => fields.iter().map(Vector::byte_size).sum(),
            Data::Dictionary(Dictionary { codes, entries }) => {
                codes.byte_size() + entries.byte_size()
            }
            Data::Constant(row) => row.byte_size(),
        };
        size_of::<Vector>() + data + self.validity().map_or(0, |validity| validity.len() / 8)
    }

    /// About the bytes that these rows account for, leaving out the rest of what they share.
    pub fn used_bytes(&self) -> usize {
        match &self.data {
            Data::Strings(strings) => size_of_val(&**strings.views()) + strings.long_bytes(),
            Data::Dictionary(dictionary) => dictionary.codes.byte_size(),
            Data::Lists(lists) => {
                let elements = lists.total_length().min(lists.elements.len());
                8 * self.len + elements * lists.elements.byte_size() / lists.elements.len().max(1)
            }
            Data::Struct(fields) => fields.iter().map(Vector::used_bytes).sum(),
            _ => self.byte_size(),
        }
    }

    fn subset(&self, data: Data, len: usize, of: impl FnOnce(&Mask) -> Mask) -> Vector {
        let validity = self.validity().map(of).filter(|validity| !validity.all());
        Vector { data, validity: validity.map(Arc::new), len }
    }
}

fn each_field(fields: &[Vector], f: impl Fn(&Vector) -> Vector) -> Data {
    Data::Struct(fields.iter().map(f).collect())
}

impl Dictionary {
    /// Whether the entries weigh little beside the codes.
    fn is_small(&self) -> bool {
        self.entries.byte_size() <= 4096 + 4 * self.codes.len()
    }

    fn recoded(&self, f: impl FnOnce(&Ints) -> Ints) -> Data {
        Data::Dictionary(Dictionary { codes: f(&self.codes), entries: self.entries.clone() })
    }
}

/// Defines a method that returns one flat form, expanding a constant or a dictionary if need be.
macro_rules! flat_accessors {
    ($($name:ident: $variant:ident($form:ty)),*) => {
        /// Each panics on a vector of another storage, which a typed plan rules out.
        impl Vector {$(
            pub fn $name(&self) -> Cow<'_, $form> {
                match &self.data {
                    Data::$variant(form) => Cow::Borrowed(form),
                    _ => match self.flat().into_owned().data {
                        Data::$variant(form) => Cow::Owned(form),
                        _ => panic!("the vector does not hold {}", stringify!($name)),
                    },
                }
            }
        )*}
    };
}
flat_accessors!(
    ints: Ints(Ints),
    floats: Floats(ScalarBuffer<f64>),
    strings: Strings(Strings),
    intervals: Intervals(ScalarBuffer<i128>),
    lists: Lists(Lists),
    fields: Struct(Arc<[Vector]>)
);

impl From<Ints> for Vector {
    fn from(ints: Ints) -> Vector {
        Vector { len: ints.len(), data: Data::Ints(ints), validity: None }
    }
}

impl From<Vec<f64>> for Vector {
    fn from(floats: Vec<f64>) -> Vector {
        Vector { len: floats.len(), data: Data::Floats(floats.into()), validity: None }
    }
}

impl From<Strings> for Vector {
    fn from(strings: Strings) -> Vector {
        Vector { len: strings.len(), data: Data::Strings(strings), validity: None }
    }
}

impl From<Lists> for Vector {
    fn from(lists: Lists) -> Vector {
        Vector { len: lists.starts.len(), data: Data::Lists(lists), validity: None }
    }
}

impl From<Dictionary> for Vector {
    fn from(dictionary: Dictionary) -> Vector {
        Vector { len: dictionary.codes.len(), data: Data::Dictionary(dictionary), validity: None }
    }
}

impl From<&Mask> for Vector {
    /// A vector of booleans.
    fn from(truths: &Mask) -> Vector {
        Ints::with_range(truths.to_bytes(), IntRange::new(0, 1)).into()
    }
}
