//! The standard library. Each file declares its members in a table at its top.

mod array;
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
    let lists = [&own, sources::PACKAGES, tables::PACKAGES, &[scalar::PACKAGES]];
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
