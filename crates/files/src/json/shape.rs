//! Finding the types of JSON records from a sample.

use std::sync::Arc;

use indexmap::IndexMap;
use thalweg_plan::{DataType, Result};
use thalweg_vector::{Buffer, Mask};

use super::convert::{Members, Target, contents};
use super::scanner::{Kind, Raw};
use crate::text::{Conventions, Evidence, Fault, Inference, Reading};

/// Objects with more keys than this between them, most of them rare, are maps.
const MOST_MEMBERS: usize = 200;

/// What all the values in one place of the records have in common.
#[derive(Debug)]
pub(super) enum Shape {
    /// There was only `null`.
    Unknown,
    Scalar(Kind, Inference),
    List(Box<Shape>),
    Struct(IndexMap<String, Shape>),
    Map(Box<Shape>),
    /// They are of several kinds.
    Mixed,
}

impl Shape {
    pub fn observe(
        &mut self,
        block: &Buffer,
        values: &[Raw],
        conventions: &Conventions,
    ) -> Result<(), Fault> {
        let values: Vec<Raw> =
            values.iter().copied().filter(|value| value.kind() != Kind::Null).collect();
        let Some(kind) = values.first().map(|value| value.kind()) else { return Ok(()) };
        if let Shape::Unknown = self {
            *self = match kind {
                Kind::Array => Shape::List(Box::new(Shape::Unknown)),
                Kind::Object => Shape::Struct(IndexMap::new()),
                Kind::String => Shape::Scalar(kind, Inference::of_strings(conventions)),
                _ => Shape::Scalar(kind, Inference::of_literals()),
            };
        }
        match (&mut *self, values.iter().all(|value| value.kind() == kind).then_some(kind)) {
            (Shape::Scalar(known, inference), Some(kind)) if *known == kind => {
                if inference.is_typed() || !inference.has_values() {
                    let all = Mask::filled(values.len(), true);
                    inference.observe(&contents(block, &all, |row| values[row])?)?;
                }
            }
            (Shape::List(element), Some(Kind::Array)) => {
                let mut items = Vec::new();
                values
                    .iter()
                    .try_for_each(|list| list.scanner().elements(|item| items.push(item)))?;
                element.observe(block, &items, conventions)?;
            }
            (Shape::Struct(_) | Shape::Map(_), Some(Kind::Object)) => {
                self.observe_objects(block, &values, conventions)?
            }
            _ => *self = Shape::Mixed,
        }
        Ok(())
    }

    fn observe_objects(
        &mut self,
        block: &Buffer,
        objects: &[Raw],
        conventions: &Conventions,
    ) -> Result<(), Fault> {
        let mut by_key: IndexMap<_, Vec<Raw>, foldhash::fast::RandomState> = IndexMap::default();
        for object in objects {
            object.scanner().members(|key, value| {
                key.content().map(|key| by_key.entry(key).or_default().push(value))
            })?;
        }
        let members: usize = by_key.values().map(Vec::len).sum();
        // TUNING: the average key occurs in under a tenth of the objects.
        let are_keys_data =
            by_key.len() > MOST_MEMBERS && 10 * members < by_key.len() * objects.len();
        if are_keys_data && let Shape::Struct(known) = self {
            *self =
                Shape::Map(Box::new(if known.is_empty() { Shape::Unknown } else { Shape::Mixed }));
        }
        match self {
            Shape::Struct(known) => by_key.into_iter().try_for_each(|(key, values)| {
                let key = String::from_utf8_lossy(&key).into_owned();
                known.entry(key).or_insert(Shape::Unknown).observe(block, &values, conventions)
            }),
            Shape::Map(value) => value.observe(
                block,
                &by_key.into_values().flatten().collect::<Vec<_>>(),
                conventions,
            ),
            _ => Ok(()),
        }
    }

    pub fn inferences(&self) -> Vec<&Inference> {
        match self {
            Shape::Unknown | Shape::Mixed => Vec::new(),
            Shape::Scalar(_, inference) => vec![inference],
            Shape::List(inner) | Shape::Map(inner) => inner.inferences(),
            Shape::Struct(members) => members.values().flat_map(Shape::inferences).collect(),
        }
    }

    pub fn target(&self, evidence: &Evidence) -> Result<Target> {
        let map = |value| Target::Map(Box::new([Target::Scalar(Reading::TEXT, None), value]));
        Ok(match self {
            Shape::Unknown | Shape::Mixed => Target::Json,
            Shape::Scalar(kind, inference) => match inference.conclude(None, evidence)? {
                reading if reading.ty == DataType::Varchar => Target::Scalar(reading, None),
                reading => Target::Scalar(reading, Some(*kind)),
            },
            Shape::List(element) => Target::List(Box::new(element.target(evidence)?)),
            Shape::Map(value) => map(value.target(evidence)?),
            Shape::Struct(members) if members.is_empty() => map(Target::Json),
            Shape::Struct(members) => {
                let member = |(key, shape): (&String, &Shape)| match shape.target(evidence) {
                    Ok(target) => Ok((key.clone(), target)),
                    Err(error) => Err(error.within(format_args!("key \"{key}\""))),
                };
                Target::Struct(Arc::new(Members::inferred(
                    members.iter().map(member).collect::<Result<_>>()?,
                )))
            }
        })
    }
}
