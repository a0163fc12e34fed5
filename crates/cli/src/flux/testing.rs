//! `thalweg flux test`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use thalweg::{Database, TestOutcome};

use super::{fail, for_each_script};

/// Each call has a bucket of its own, named by the clock.
const THROUGH_BUCKET: &str = r#"
import "experimental"
import "system"
import "testing"

option testing.load = (tables=<-) => {
    bucket = "load ${uint(v: system.time())}"
    return experimental.chain(first: tables |> to(bucket), second: from(bucket))
}
"#;

#[derive(Debug, Args)]
pub struct Options {
    /// Files, or folders to search for them
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,
    /// Run only the cases whose names have this in them
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Have testing.load write its tables to a bucket, and read them back
    #[arg(long)]
    through_bucket: bool,
    /// Also name the cases that pass
    #[arg(short, long)]
    verbose: bool,
}

/// A file that does not parse counts as one failure.
pub fn run(options: &Options) -> io::Result<bool> {
    let prelude = if options.through_bucket { THROUGH_BUCKET } else { "" };
    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    let could_read = for_each_script(&options.paths, |script, _| {
        let names = thalweg::flux_test_names(script.text).unwrap_or_else(|error| {
            failed += 1;
            fail(&error, Some(script));
            Vec::new()
        });
        for name in
            names.iter().filter(|it| it.contains(options.filter.as_deref().unwrap_or_default()))
        {
            let outcome = Database::new().connect().flux_test(script.text, name, prelude);
            let (count, verdict) = match outcome {
                TestOutcome::Passed => (&mut passed, options.verbose.then_some("pass")),
                TestOutcome::Skipped => (&mut skipped, Some("skip")),
                TestOutcome::Failed(_) => (&mut failed, Some("FAIL")),
            };
            *count += 1;
            if let Some(verdict) = verdict {
                writeln!(io::stdout(), "{verdict} {}: {name}", script.name())?;
            }
            if let TestOutcome::Failed(error) = outcome {
                fail(&error, Some(script));
            }
        }
        Ok(true)
    })?;
    writeln!(io::stdout(), "{passed} passed, {failed} failed, {skipped} skipped")?;
    Ok(could_read && failed == 0)
}
