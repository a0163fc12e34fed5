//! Runs Flux scripts on a connection.

mod annotated;
pub(crate) mod buckets;
mod explain;
mod host;
mod remote;
mod tables;
mod text;

use thalweg_flux::Content;
pub use thalweg_flux::{TestOutcome, test_names as flux_test_names, type_name as flux_type_name};
use thalweg_plan::Result;

pub use self::annotated::{AnnotatedCsv, CsvDialect};
pub use self::buckets::{Lines, Precision};
use self::host::ScriptHost;
pub use self::tables::{FluxBatch, FluxColumn, FluxTables};
use crate::Connection;

/// One result of a Flux script.
pub struct FluxResult {
    /// What `yield` named it, or `_result`.
    pub name: String,
    pub content: FluxContent,
}

pub enum FluxContent {
    Tables(FluxTables),
    /// The value of a statement that is no stream, such as the plan that `explain` returns.
    Text(String),
}

impl Connection {
    /// Runs a Flux script as one statement. What it writes is written when this returns; its
    /// results run as they are read.
    ///
    /// ```
    /// use thalweg::FluxContent;
    ///
    /// let script = r#"import "sampledata"  sampledata.int() |> max()"#;
    /// for result in thalweg::Database::new().connect().flux(script)? {
    ///     let FluxContent::Tables(tables) = result.content else { continue };
    ///     assert_eq!(tables.count(), 2);
    /// }
    /// # Ok::<(), thalweg::Error>(())
    /// ```
    pub fn flux(&mut self, script: &str) -> Result<Vec<FluxResult>> {
        self.as_statement(|scope| {
            let outputs = thalweg_flux::run(script, &ScriptHost::new(scope))?;
            let results = outputs.into_iter().map(|output| {
                let content = match output.content {
                    Content::Tables(queries) => {
                        FluxContent::Tables(FluxTables::new(scope, queries)?)
                    }
                    Content::Text(text) => FluxContent::Text(text),
                };
                Ok(FluxResult { name: output.name, content })
            });
            results.collect()
        })
    }

    /// Runs one `testcase` of a script. The options that the script `prelude` sets hold in it.
    pub fn flux_test(&mut self, script: &str, case: &str, prelude: &str) -> TestOutcome {
        let outcome = self.as_statement(|scope| {
            match thalweg_flux::run_test(script, case, prelude, &ScriptHost::new(scope)) {
                TestOutcome::Failed(error) => Err(error),
                other => Ok(other),
            }
        });
        outcome.unwrap_or_else(TestOutcome::Failed)
    }
}
