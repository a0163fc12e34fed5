//! A bar for each thread's work on each pipeline.

use std::fmt::{self, Write};
use std::time::Duration;

use crate::explain::figures::milliseconds;
use crate::explain::report::Run;
use crate::explain::tree::{Tree, pipeline_figures};

pub fn write(page: &mut String, tree: &Tree, run: &Run) -> fmt::Result {
    writeln!(page, "<h2>Pipelines</h2><table class=\"timeline\">")?;
    let share =
        |time: Duration| 100.0 * time.div_duration_f64(run.time.max(Duration::from_nanos(1)));
    for pipeline in &run.profile.pipelines {
        let (route, figures) = (tree.route(pipeline), pipeline_figures(pipeline));
        write!(page, "<tr><td>{route}<br><i>{figures}</i></td><td>")?;
        for thread in &pipeline.threads {
            let length = thread.end - thread.start;
            let style =
                format!("margin-left:{:.2}%;width:{:.2}%", share(thread.start), share(length));
            write!(page, "<div style=\"{style}\" title=\"{:.2} ms\"></div>", milliseconds(length))?;
        }
        writeln!(page, "</td></tr>")?;
    }
    let end = milliseconds(run.time);
    writeln!(page, "<tr><td></td><td><span>{end:.1} ms</span>0</td></tr></table>")
}
