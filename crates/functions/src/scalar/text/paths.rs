//! The parts of a file's path, which either kind of slash separates.

use crate::lists::{build_lists, optional_texts};
use crate::registry::functions;
use crate::rows::{as_text, complete_rows, kernel, rows};

functions! { Scalar:
    /// The last part of a path, and if asked, without its extension.
    "parse_filename": "VARCHAR, BOOLEAN? -> VARCHAR" => |_| {
        rows!(|path: &str, is_bare: Option<bool>| {
            let name = path.rsplit(SLASHES).next().unwrap_or(path);
            name.rsplit_once('.')
                .filter(|_| is_bare == Some(true))
                .map_or(name, |(stem, _)| stem)
        })
    };
    /// The first folder of a path.
    "parse_dirname": "VARCHAR -> VARCHAR"
        => |_| rows!(|path: &str| &path[..path.find(SLASHES).map_or(0, |at| at.max(1))]);
    /// The path without its last part.
    "parse_dirpath": "VARCHAR -> VARCHAR" => |_| {
        rows!(|path: &str| &path
            [..path.rfind(SLASHES).map_or(0, |at| at + usize::from(path.len() == 1))])
    };
    /// The parts of a path.
    "parse_path": "VARCHAR -> VARCHAR[]" => |_| kernel(|batch| {
        let paths = batch.columns[0].strings();
        let fill = |row, all: &mut Vec<_>| {
            all.extend(parts(as_text(paths.get(row))).map(Some));
            Ok(())
        };
        build_lists(&complete_rows(batch), fill, optional_texts)
    });
}

const SLASHES: [char; 2] = ['/', '\\'];

fn parts(path: &str) -> impl Iterator<Item = &str> {
    let root = path.starts_with(SLASHES).then(|| &path[..1]);
    root.into_iter().chain(path.split(SLASHES).filter(|part| !part.is_empty()))
}
