//! What packages offer: each member's name, type and documentation.
//!
//! The standard library is declared in the text files beside this one. A line `[path ...]` starts
//! the members of one package or several. A member takes two lines, `name: type` and then its
//! documentation. Types are parsed only when a script uses them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// The packages whose members need no import.
pub const PRELUDE: [&str; 2] = ["universe", "influxdata/influxdb"];

const DECLARATIONS: [&str; 3] =
    [include_str!("universe.txt"), include_str!("tables.txt"), include_str!("values.txt")];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub name: Cow<'static, str>,
    /// As a `builtin` statement would spell it.
    pub signature: Cow<'static, str>,
    pub doc: Cow<'static, str>,
}

/// Packages, by their paths.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Library(BTreeMap<Cow<'static, str>, Vec<Member>>);

impl Library {
    pub fn standard() -> &'static Library {
        static STANDARD: LazyLock<Library> = LazyLock::new(|| {
            let (mut library, mut paths) = (Library::default(), "");
            let lines = DECLARATIONS.iter().flat_map(|text| text.lines());
            let mut lines = lines.filter(|line| !line.is_empty());
            while let Some(line) = lines.next() {
                let Some((name, signature)) = line.split_once(": ") else {
                    paths = line.trim_matches(['[', ']']);
                    continue;
                };
                let doc = lines.next().unwrap_or_default().trim_start();
                let member =
                    Member { name: name.into(), signature: signature.into(), doc: doc.into() };
                paths.split(' ').for_each(|path| library.extend(path, [member.clone()]));
            }
            library
        });
        &STANDARD
    }

    pub fn extend(
        &mut self,
        path: impl Into<Cow<'static, str>>,
        members: impl IntoIterator<Item = Member>,
    ) {
        self.0.entry(path.into()).or_default().extend(members);
    }

    /// In the order of the alphabet.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|path| &**path)
    }

    pub fn package(&self, path: &str) -> Option<&[Member]> {
        self.0.get(path).map(Vec::as_slice)
    }

    pub fn member(&self, path: &str, name: &str) -> Option<&Member> {
        self.package(path)?.iter().find(|member| member.name == name)
    }

    /// The shortest path whose import would bind `name`.
    pub fn path_ending_in(&self, name: &str) -> Option<&str> {
        self.paths()
            .filter(|path| path.rsplit('/').next() == Some(name))
            .min_by_key(|path| path.len())
    }
}
