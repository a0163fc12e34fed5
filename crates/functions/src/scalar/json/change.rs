//! Changing a part of a JSON value.

use thalweg_plan::Result;

use crate::json::edit::{inserted, removed, replaced};
use crate::json::{Json, Path};
use crate::registry::{Kernel, functions};
use crate::rows::rows;

functions! { Scalar:
    /// The JSON with this value at the path. Missing objects and arrays on the way are made, and
    /// `[#]` appends.
    "json_set": "JSON, VARCHAR, JSON -> JSON", can_fail => |_| put(|text, path, new| {
        replaced(text, path, new).or_else(|| inserted(text, path, new))
    });
    /// The same, but only if nothing is at the path.
    "json_insert": "JSON, VARCHAR, JSON -> JSON", can_fail => |_| put(inserted);
    /// The same, but only if something is at the path.
    "json_replace": "JSON, VARCHAR, JSON -> JSON", can_fail => |_| put(replaced);
    /// The JSON without what is at the path. Without the whole, it is NULL.
    "json_remove": "JSON, VARCHAR -> JSON", can_fail, makes_null
        => |_| rows!(|text: &[u8], path: &str| {
            let (text, path) = (Json::new(text).compact(), Path::single(path)?);
            (!path.steps().is_empty())
                .then(|| removed(&text, &path).unwrap_or_else(|| text.into_owned()))
        });
}

/// Gives nothing if it leaves the JSON as it is.
type Edit = fn(&[u8], &Path, &[u8]) -> Option<Vec<u8>>;

fn put(edit: Edit) -> Result<Kernel> {
    rows!(|text: &[u8], path: &str, new: &[u8]| {
        let text = Json::new(text).compact();
        let edited = edit(&text, &Path::single(path)?, &Json::new(new).compact());
        edited.unwrap_or_else(|| text.into_owned())
    })
}
