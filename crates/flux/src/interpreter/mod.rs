//! Evaluates statements and expressions, on plain values or on those that vary by row.

mod calls;
mod expressions;
mod operators;

use std::cell::{Cell, RefCell};

pub use calls::blame;
use foldhash::HashMap;
use regex::Regex;
use thalweg_flux_syntax::ast::{Import, Statement, StatementKind};
use thalweg_plan::{Argument, Result, Scalar, Scalars, Span, bail, error};

use crate::Host;
use crate::arguments::{Arguments, FromValue};
use crate::library::{self, Member, PRELUDE};
use crate::lower::{Builder, Part};
use crate::value::{Duration, Function, Name, Scope, Stream, Value, duration_type, not_compilable};

/// The state of one run of a script.
pub struct Interpreter<'a> {
    pub host: &'a dyn Host,
    /// The plans of all the script's streams.
    pub ir: Builder<'a>,
    /// The streams that have been given a name by `yield`.
    pub yields: RefCell<Vec<(Name, Stream, Span)>>,
    /// The streams that write somewhere.
    pub sinks: RefCell<Vec<Stream>>,
    /// The name of each `Materialize` table, and what it was made from.
    pub materialized: RefCell<Vec<(String, Part)>>,
    /// The user's own packages, by their paths.
    pub imported: RefCell<HashMap<String, Value>>,
    /// By package, with the script's own under `universe`.
    options: RefCell<HashMap<&'static str, HashMap<Name, Value>>>,
    now: Cell<Option<i64>>,
    regexes: RefCell<HashMap<Name, Regex>>,
    is_compiling: Cell<bool>,
    /// Whether a column matches no value of another type, rather than being an error to compare.
    pub filters_storage: Cell<bool>,
    depth: Cell<usize>,
}

/// A time zone, and a fixed offset from it.
#[derive(Clone)]
pub struct Location {
    pub zone: Name,
    pub offset: Duration,
}

impl<'a> Interpreter<'a> {
    pub fn new(host: &'a dyn Host) -> Interpreter<'a> {
        let (yields, sinks, materialized, options, now, regexes, is_compiling, depth) =
            Default::default();
        let ir = Builder::new(host.functions());
        Interpreter {
            host,
            imported: RefCell::default(),
            ir,
            yields,
            sinks,
            materialized,
            options,
            now,
            regexes,
            is_compiling,
            filters_storage: Cell::new(false),
            depth,
        }
    }

    pub fn import(&self, scope: Scope, import: &Import) -> Result<Scope> {
        let wanted = &*import.path.name;
        if let Some(members) = self.imported.borrow().get(wanted) {
            return Ok(scope.with(import.name().into(), members.clone()));
        }
        let Some(path) = library::paths().find(|path| *path == wanted) else {
            let error = error!(NotImplemented, "the package \"{wanted}\" is not supported");
            return Err(error.at(import.path.span));
        };
        Ok(scope.with(import.name().into(), Value::Package(path)))
    }

    /// Runs a statement, and returns its value if it is an expression or a `return`.
    pub fn execute(&self, scope: &mut Scope, statement: &Statement) -> Result<Option<Value>> {
        match &statement.kind {
            StatementKind::Expr(value) | StatementKind::Return(value) => {
                return self.evaluate(scope, value).map(Some);
            }
            StatementKind::Assign { name, value } => {
                *scope = scope.clone().with(name.name.clone(), self.evaluate(scope, value)?);
            }
            StatementKind::Option { package, name, value } => {
                let path = match package.as_ref().map(|it| (it, scope.get(&it.name))) {
                    None => PRELUDE[0],
                    Some((_, Some(Value::Package(path)))) => path,
                    Some((package, _)) => {
                        let error = error!(Binder, "{} is not an imported package", package.name);
                        return Err(error.at(package.span));
                    }
                };
                self.set_option(path, &name.name, self.evaluate(scope, value)?);
            }
            StatementKind::Builtin { name, .. } => {
                let error = error!(Binder, "only the standard library may declare a builtin");
                return Err(error.at(name.span));
            }
            StatementKind::TestCase { .. } => {}
        }
        Ok(None)
    }

    pub fn set_option(&self, path: &'static str, name: &str, value: Value) {
        self.options.borrow_mut().entry(path).or_default().insert(name.into(), value);
        self.now.set(None);
    }

    /// A member of a package, or the value that an option has given it.
    pub fn member(&self, path: &str, name: &str) -> Option<Value> {
        let option = self.options.borrow().get(path).and_then(|set| set.get(name)).cloned();
        option.or_else(|| {
            Some(match library::member(path, name)? {
                (_, Member::Constant(value)) => value(),
                (name, member) => Value::Function(Function::Library(name, member)),
            })
        })
    }

    /// What `now()` gives, all through the script.
    pub fn now(&self) -> Result<i64> {
        if let Some(now) = self.now.get() {
            return Ok(now);
        }
        let now = Function::from_value(&self.member(PRELUDE[0], "now").unwrap_or(Value::NULL))?;
        match self.call(&now, Arguments::default())? {
            Value::Time(now) => {
                self.now.set(Some(now));
                Ok(now)
            }
            other => Err(other.mismatch("time").within("option now")),
        }
    }

    /// The argument `location`, or else the option.
    pub fn location(&self, args: &Arguments) -> Result<Location> {
        match args.optional("location").or_else(|| self.member(PRELUDE[0], "location")) {
            Some(Value::Record(fields)) => {
                let named = fields.iter().map(|(name, value)| (name.clone(), value.clone()));
                let fields = Arguments { named: named.collect(), ..Arguments::default() };
                let offset = fields.or("offset", Duration::default())?;
                Ok(Location { zone: fields.get("zone")?, offset })
            }
            other => Err(other.unwrap_or(Value::NULL).mismatch("a location")),
        }
    }

    /// A time, a duration from now, or seconds since the epoch.
    pub fn instant(&self, value: &Value) -> Result<i64> {
        match value {
            Value::Time(nanos) => Ok(*nanos),
            Value::Int(seconds) => seconds
                .checked_mul(1_000_000_000)
                .ok_or_else(|| error!(OutOfRange, "{seconds} seconds is out of range for a time")),
            Value::Duration(_) => self.instant(&self.shifted(Value::Time(self.now()?), value)?),
            other => Err(other.mismatch("a time or a duration")),
        }
    }

    /// `time` plus `duration`, in UTC.
    pub fn shifted(&self, time: Value, duration: &Value) -> Result<Value> {
        let [months, nanos] = self.duration_parts(duration)?;
        self.kernel(
            "flux_add_duration",
            &[time, months, nanos, Value::string("UTC"), Value::Int(0)],
        )
    }

    /// The months and the nanoseconds of a duration.
    pub fn duration_parts(&self, duration: &Value) -> Result<[Value; 2]> {
        match duration {
            Value::Duration(it) => Ok([Value::Int(it.months), Value::Int(it.nanos)]),
            Value::Null(_) => {
                Ok([Value::Null(Value::Int(0).ty()), Value::Null(Value::Int(0).ty())])
            }
            Value::Varying(_, ty) if *ty == duration_type() => {
                let part =
                    |name| self.kernel("struct_extract", &[duration.clone(), Value::string(name)]);
                Ok([part("months")?, part("nanoseconds")?])
            }
            other => Err(other.mismatch("duration")),
        }
    }

    /// Calls one of the engine's scalar functions, now if its arguments are known.
    pub fn kernel(&self, name: &str, arguments: &[Value]) -> Result<Value> {
        if !arguments.iter().all(Value::is_known) {
            let operands = arguments.iter().map(|it| self.ir.scalar(it));
            return Ok(self.ir.value(self.ir.call(name, &operands.collect::<Result<Vec<_>>>()?)?));
        }
        let described = arguments.iter().map(|value| {
            Ok(Argument { constant: Some(value.to_plan()?), ..Argument::of_type(value.ty()) })
        });
        let described = described.collect::<Result<Vec<_>>>()?;
        let signature = self.host.functions().resolve_scalar(name, &described)?;
        // The script's own arena would grow with each row that is interpreted.
        let mut scalars = Scalars::default();
        let operands = described.into_iter().zip(&signature.arguments).map(|(argument, ty)| {
            let literal = scalars.literal(argument.constant.expect("it was just set"), argument.ty);
            scalars.cast(literal, ty)
        });
        let call = Scalar::Call(signature.function, operands.collect());
        let call = scalars.add(call, signature.result.clone());
        Ok(Value::from_plan(&self.host.evaluator().evaluate(&scalars, call)?, &signature.result))
    }

    pub fn with_regex<T>(&self, pattern: &Name, work: impl FnOnce(&Regex) -> T) -> Result<T> {
        const MOST_KEPT: usize = 256;
        let mut regexes = self.regexes.borrow_mut();
        if !regexes.contains_key(pattern) {
            if regexes.len() == MOST_KEPT {
                regexes.clear();
            }
            regexes.insert(pattern.clone(), self.host.compile_regex(pattern)?);
        }
        Ok(work(&regexes[pattern]))
    }

    /// Runs `work` on values that vary by row.
    pub fn compiling<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = self.is_compiling.replace(true);
        let result = work();
        self.is_compiling.set(before);
        result
    }

    /// Guards what must happen once for each row, and so cannot be part of an expression.
    pub fn refuse_while_compiling(&self) -> Result<()> {
        if self.is_compiling.get() { Err(not_compilable()) } else { Ok(()) }
    }

    fn nested<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        const DEEPEST: usize = 1_000;
        let depth = self.depth.get();
        if depth == DEEPEST {
            bail!(InvalidInput, "calls are nested more than {DEEPEST} deep");
        }
        self.host.check_interrupt()?;
        self.depth.set(depth + 1);
        let result = thalweg_plan::with_stack(work);
        self.depth.set(depth);
        result
    }
}
