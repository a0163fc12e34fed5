//! Windows of time. Each is known by its index, from which its bounds follow.

use thalweg_plan::{Comparison, Result, ScalarId, bail, error};

use super::SECOND;
use super::columns::{duplicated, fill_empty_tables, grouped};
use crate::arguments::{Arguments, FromValue};
use crate::interpreter::Interpreter;
use crate::library::Member::Tables;
use crate::library::Package;
use crate::lower::{Column, EmptyWindows, Origin, Part, ascending};
use crate::value::{Duration, Function, Name, Stream, Value};

pub const PACKAGES: &[Package] = &[
    Package {
        path: "universe",
        members: &[
            ("window", Tables(window)),
            ("aggregateWindow", Tables(aggregate_window)),
            ("timedMovingAverage", Tables(timed_moving_average)),
        ],
    },
    Package { path: "experimental", members: &[("window", Tables(window))] },
    Package { path: "experimental/aggregate", members: &[("rate", Tables(rate))] },
];

pub const FOREVER: Duration = Duration { months: 0, nanos: i64::MAX };
const ALL_TIME: (i64, i64) = (i64::MIN, i64::MAX);

/// Windows that repeat without end.
struct Grid {
    every: Duration,
    period: Duration,
    /// The constant arguments of the window kernels.
    constants: Vec<Value>,
}

/// The columns that a window reads and writes.
struct Names {
    time: Name,
    bounds: [Name; 2],
}

impl Grid {
    fn of(cx: &Interpreter, args: &Arguments) -> Result<Grid> {
        let zero = Duration::default();
        let (every, period) = match (args.or("every", zero)?, args.or("period", zero)?) {
            (every, _) if every.months < 0 || every.nanos < 0 => {
                bail!(InvalidInput, "every must not be negative")
            }
            both if both == (zero, zero) => {
                bail!(InvalidInput, "every or period must be set, and not zero")
            }
            (every, period) if period == zero => (every, every),
            (every, period) if every == zero => (period, period),
            both => both,
        };
        let location = cx.location(args)?;
        let mut offset = args.or("offset", zero)?;
        offset.months = offset.months.saturating_sub(location.offset.months);
        let durations = [every, period, offset];
        let counts = durations.iter().flat_map(|it| [it.months, it.nanos]).map(Value::Int);
        let zone = [Value::String(location.zone), Value::Int(location.offset.nanos)];
        let grid = Grid { every, period, constants: counts.chain(zone).collect() };
        // The kernel checks its constants.
        grid.index_at(cx, 0).map(|_| grid)
    }

    fn kernel(&self, cx: &Interpreter, name: &str, operand: Value) -> Result<Value> {
        cx.kernel(name, &[&[operand], &self.constants[..]].concat())
    }

    fn call(&self, cx: &Interpreter, name: &str, operand: ScalarId) -> Result<ScalarId> {
        cx.ir.scalar(&self.kernel(cx, name, Value::Varying(operand, cx.ir.ty(operand)))?)
    }

    /// The last window that starts no later than `time`.
    fn index_at(&self, cx: &Interpreter, time: i64) -> Result<i64> {
        i64::from_value(&self.kernel(cx, "flux_window_index", Value::Time(time))?)
    }

    /// At least as many windows as any one time is in.
    fn overlap(&self) -> Result<i64> {
        const MOST: i64 = 1_000_000;
        let length = |it: Duration, days: i64| {
            let months = it.months.saturating_abs().saturating_mul(days * 86_400 * SECOND.nanos);
            months.saturating_add(it.nanos.saturating_abs())
        };
        match length(self.period, 31) / length(self.every, 28) {
            MOST.. => bail!(InvalidInput, "a row would be in more than {MOST} windows"),
            whole => Ok(whole + 2),
        }
    }

    /// The windows that have some time from `start` up to `stop`.
    fn indexes(&self, cx: &Interpreter, (start, stop): (i64, i64)) -> Result<std::ops::Range<i64>> {
        const MOST: i64 = 100_000_000;
        let (latest, end) =
            (self.index_at(cx, start)?, self.index_at(cx, stop.max(start + 1) - 1)? + 1);
        let (mut first, mut open) = (latest - self.overlap()?, latest + 1);
        while first < open {
            let middle = first.midpoint(open).min(open - 1);
            match cx.instant(&self.kernel(cx, "flux_window_stop", Value::Int(middle))?)? > start {
                true => open = middle,
                false => first = middle + 1,
            }
        }
        if end.saturating_sub(first) > MOST {
            let error = error!(InvalidInput, "the range has more than {MOST} windows");
            return Err(error.with_hint("lengthen every, or set createEmpty: false"));
        }
        Ok(first..end.max(first))
    }

    /// A window's start and stop, cut to `bounds`.
    fn bounds(
        &self,
        cx: &Interpreter,
        index: ScalarId,
        bounds: (i64, i64),
    ) -> Result<[ScalarId; 2]> {
        let clipped = |edge, inner, bound| {
            cx.ir.call(inner, &[self.call(cx, edge, index)?, cx.ir.time(bound)])
        };
        Ok([
            clipped("flux_window_start", "greatest", bounds.0)?,
            clipped("flux_window_stop", "least", bounds.1)?,
        ])
    }
}

impl Names {
    fn with_time(time: Name) -> Names {
        Names { time, bounds: ["_start".into(), "_stop".into()] }
    }

    fn with_bounds(&self, part: &Part, bounds: [ScalarId; 2]) -> Vec<Column> {
        let mut columns = part.columns.clone();
        for (name, bound) in self.bounds.iter().zip(bounds) {
            match columns.iter_mut().find(|column| column.name == *name) {
                Some(column) => *column = Column::key(name.clone(), bound),
                None => columns.push(Column::key(name.clone(), bound)),
            }
        }
        columns
    }
}

fn window(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let bounds = [args.string_or("startColumn", "_start")?, args.string_or("stopColumn", "_stop")?];
    let names = Names { time: args.time_column()?, bounds };
    windows(cx, args, args.input("tables")?, &names, args.flag("createEmpty")?)
}

fn windows(
    cx: &Interpreter,
    args: &Arguments,
    tables: Stream,
    names: &Names,
    creates_empty: bool,
) -> Result<Vec<Part>> {
    let grid = Grid::of(cx, args)?;
    cx.each_part(tables.parts(cx)?, |mut part| {
        let time = part.time(cx, &names.time)?;
        if !creates_empty {
            part.drop_empty_tables(cx);
            part.rel = cx.ir.filter(part.rel, cx.ir.has_value(time));
        }
        part.interleave_series(cx);
        let mut part = one_window(cx, part, names);
        let by_time = part.sortable(cx, &names.time, time);
        part.sort_first_by(by_time.map(ascending));
        part.origin = Origin::Derived;
        match grid.every {
            FOREVER => Ok(part),
            _ => many_windows(cx, part, time, &grid, names, creates_empty),
        }
    })
}

/// Joins each series' windows into one that spans the range.
fn one_window(cx: &Interpreter, mut part: Part, names: &Names) -> Part {
    let (start, stop) = part.bounds.unwrap_or(ALL_TIME);
    part.set_columns(cx, names.with_bounds(&part, [cx.ir.time(start), cx.ir.time(stop)]));
    part
}

fn many_windows(
    cx: &Interpreter,
    mut part: Part,
    time: ScalarId,
    grid: &Grid,
    names: &Names,
    creates_empty: bool,
) -> Result<Part> {
    let ir = &cx.ir;
    let (bounds, is_tiling) = (part.bounds.unwrap_or(ALL_TIME), grid.every == grid.period);
    let mut index = grid.call(cx, "flux_window_index", time)?;
    if !is_tiling {
        let steps = ir.call("range", &[ir.int(grid.overlap()?)])?;
        index = ir.call("-", &[index, part.unnest(cx, &[steps])[0]])?;
        let inside = ir.and(vec![
            ir.compare(Comparison::LtEq, grid.call(cx, "flux_window_start", index)?, time),
            ir.compare(Comparison::Lt, time, grid.call(cx, "flux_window_stop", index)?),
        ]);
        match creates_empty {
            true => part.retain_rows(cx, inside),
            false => part.rel = ir.filter(part.rel, inside),
        }
    }
    let index = part.is_live.take().map_or(index, |is_live| ir.only_if(is_live, index));
    let index = part.settle(cx, "window", index);
    if creates_empty {
        let error = || error!(InvalidInput, "empty windows need bounds: call range first");
        let indexes = grid.indexes(cx, part.bounds.ok_or_else(error)?)?;
        part.empty_windows =
            Some(EmptyWindows { index, indexes, is_one_series: part.always_exists });
    }
    let edges = grid.bounds(cx, ir.read(index), bounds)?;
    if is_tiling {
        part.set_columns(cx, names.with_bounds(&part, edges.map(|edge| ir.rising(edge))));
        return Ok(part);
    }
    // Overlapping windows may be cut to the same bounds, so those cannot stand for the index.
    part.set_columns(cx, names.with_bounds(&part, [ir.read(index); 2]));
    let mut part = part.with_empty_windows(cx)?;
    let edges = grid.bounds(cx, part.value(&names.bounds[0])?, bounds)?;
    part.set_columns_of_all_tables(cx, names.with_bounds(&part, edges));
    Ok(part)
}

fn aggregate_window(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let (function, column): (Function, _) = (args.get("fn")?, Value::String(args.column()?));
    per_window(cx, args, args.input("tables")?, |windows| {
        let piped = Some(Value::Stream(windows));
        Stream::from_value(
            &cx.call(&function, Arguments { piped, ..Arguments::of([("column", column)]) })?,
        )
    })
}

/// Runs `reduce` on the windows, stamps its rows with their windows' times, and rejoins them.
fn per_window(
    cx: &Interpreter,
    args: &Arguments,
    tables: Stream,
    reduce: impl FnOnce(Stream) -> Result<Stream>,
) -> Result<Vec<Part>> {
    let creates_empty = args.or("createEmpty", true)?;
    let (source, target) =
        (args.string_or("timeSrc", "_stop")?, args.string_or("timeDst", "_time")?);
    let windows = windows(cx, args, tables, &Names::with_time("_time".into()), creates_empty)?;
    let names = Names::with_time(target);
    cx.each_part(reduce(Stream::of(cx.merge(windows)?))?.parts(cx)?, |part| {
        let mut part = if creates_empty { fill_empty_tables(cx, part)? } else { part };
        part.drop_empty_tables(cx);
        Ok(one_window(cx, duplicated(cx, part, &source, &names.time)?, &names))
    })
}

fn timed_moving_average(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let column = Arguments::of([("column", Value::String(args.column()?))]);
    let args = args.with("createEmpty", Value::Bool(false));
    per_window(cx, &args, args.input("tables")?, |windows| cx.pipe(windows, "mean", column))
}

/// The mean rate of increase of each series in each window, summed over each group.
fn rate(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let by: Vec<Name> = args.or("groupColumns", Vec::new())?;
    let unit = Value::Duration(args.or("unit", SECOND)?);
    let rising = Arguments::of([("unit", unit), ("nonNegative", Value::Bool(true))]);
    per_window(cx, args, cx.pipe(args.input("tables")?, "derivative", rising)?, |windows| {
        let in_key = |it: &Column| by.contains(&it.name) || matches!(&*it.name, "_start" | "_stop");
        let means = cx.pipe(windows, "mean", Arguments::default())?.parts(cx)?;
        let groups = cx.merge(means.into_iter().map(|part| grouped(cx, part, in_key)).collect())?;
        cx.pipe(Stream::of(groups), "sum", Arguments::default())
    })
}
