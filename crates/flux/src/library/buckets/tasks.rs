//! What a script that was written as a task of InfluxDB asks its scheduler.

use super::*;
use crate::library::Member::{Constant, Function};
use crate::value::TIME;

const TASKS: &str = "influxdata/influxdb/tasks";

pub const PACKAGES: &[Package] = &[Package {
    path: TASKS,
    members: &[
        ("lastSuccess", Function(last_success)),
        ("lastSuccessTime", Constant(|| Value::Null(TIME))),
    ],
}];

fn last_success(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    let last = cx.member(TASKS, "lastSuccessTime").filter(|time| !time.is_null());
    cx.instant(&last.map_or_else(|| args.required("orTime"), Ok)?).map(Value::Time)
}
