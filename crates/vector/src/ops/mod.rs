//! Operations on vectors of any type, width and encoding.

mod compare;
mod concat;
mod hash;
mod intern;
mod nested;

pub use compare::*;
pub use concat::*;
pub use hash::*;
pub use intern::*;
pub use nested::*;

use crate::{Mask, Vector};

/// The rows at which none of `vectors` is NULL. `None` means all.
pub fn joint_validity<'a>(vectors: impl IntoIterator<Item = &'a Vector>) -> Option<Mask> {
    let mut validities = vectors.into_iter().filter_map(Vector::validity);
    let mut joint = validities.next()?.clone();
    validities.for_each(|validity| joint &= validity);
    Some(joint)
}
