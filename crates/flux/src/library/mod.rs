//! The standard library. Each file declares its members in a table at its top.

mod array;
mod buckets;
mod explain;
mod general;
mod scalar;
mod sources;
mod tables;
mod testing;

use std::sync::LazyLock;

use foldhash::HashMap;
use thalweg_plan::Result;

pub use self::explain::profile;
pub use self::testing::FAILURES;
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::lower::Part;
use crate::value::Value;

/// The packages whose members need no import.
pub const PRELUDE: [&str; 2] = ["universe", "influxdata/influxdb"];

/// Some members of a package. Several may share a path.
pub struct Package {
    pub path: &'static str,
    pub members: &'static [(&'static str, Member)],
}

pub enum Member {
    /// Also the default of an option.
    Constant(fn() -> Value),
    Function(fn(&Interpreter, &Arguments) -> Result<Value>),
    /// Returns a stream, and runs when that is first needed.
    Tables(fn(&Interpreter, &Arguments) -> Result<Vec<Part>>),
    /// As `Tables`, for a function that treats each table of its input on its own.
    EachTable(fn(&Interpreter, &Arguments, Part) -> Result<Part>),
    /// As `Tables`, but runs also if nothing reads its result.
    Sink(fn(&Interpreter, &Arguments) -> Result<Vec<Part>>),
}

type Members = HashMap<&'static str, &'static Member>;

static PACKAGES: LazyLock<HashMap<&str, Members>> = LazyLock::new(|| {
    let own = [array::PACKAGES, explain::PACKAGES, general::PACKAGES, testing::PACKAGES];
    let lists = [&own, buckets::PACKAGES, sources::PACKAGES, tables::PACKAGES, &[scalar::PACKAGES]];
    let mut packages = HashMap::<_, Members>::default();
    for package in lists.into_iter().flatten().copied().flatten() {
        let members = package.members.iter().map(|(name, member)| (*name, member));
        packages.entry(package.path).or_default().extend(members);
    }
    packages
});

pub fn paths() -> impl Iterator<Item = &'static str> {
    PACKAGES.keys().copied()
}

pub fn member_names(path: &str) -> impl Iterator<Item = &'static str> + use<> {
    PACKAGES.get(path).into_iter().flat_map(|members| members.keys().copied())
}

pub fn member(path: &str, name: &str) -> Option<(&'static str, &'static Member)> {
    PACKAGES.get(path)?.get_key_value(name).map(|(name, member)| (*name, *member))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use thalweg_flux_syntax::library::Library;

    use super::*;

    /// The checker would refuse a member without one, and an editor offer one that is not there.
    #[test]
    fn the_members_are_those_that_have_signatures() {
        let library = Library::standard();
        let members = |path| library.package(path).unwrap().iter().map(move |it| (path, &*it.name));
        let declared: BTreeSet<_> = library.paths().flat_map(members).collect();
        let defined = paths().flat_map(|path| member_names(path).map(move |name| (path, name)));
        let differing: Vec<_> =
            declared.symmetric_difference(&defined.collect()).copied().collect();
        assert_eq!(differing, []);
    }
}
