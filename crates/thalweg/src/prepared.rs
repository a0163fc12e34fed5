//! The statements that PREPARE has named.

use std::collections::HashMap;

use thalweg_plan::{Constant, Result, bail, error};
use thalweg_sql::{Bound, Explain, Statement};

use crate::scope::{Scope, without_span};

#[derive(Default)]
pub struct PreparedStatements(HashMap<String, Statement>);

impl PreparedStatements {
    pub fn insert(&mut self, name: &str, statement: Statement) {
        self.0.insert(name.to_ascii_lowercase(), statement);
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(&name.to_ascii_lowercase());
    }

    /// Puts the statement that an EXECUTE names in its place, bound to its arguments.
    pub fn expand(&self, scope: &mut Scope, bound: Bound) -> Result<Bound> {
        match bound {
            Bound::Explain(mut explain) => {
                if let Bound::Execute { name, .. } = &*explain.statement
                    && let Some(prepared) = self.0.get(&name.to_ascii_lowercase())
                {
                    explain.sql = prepared.own_text().into();
                }
                let statement = Box::new(self.expand(scope, *explain.statement)?);
                Ok(Bound::Explain(Explain { statement, ..explain }))
            }
            Bound::Execute { name, arguments } => {
                let Some(statement) = self.0.get(&name.to_ascii_lowercase()) else {
                    let error = error!(Binder, "prepared statement \"{name}\" does not exist");
                    return Err(error.suggest(&name, self.0.keys()));
                };
                scope.parameters = in_order(statement, &name, arguments)?;
                scope.bind(statement).map_err(without_span)
            }
            other => Ok(other),
        }
    }
}

fn in_order(
    statement: &Statement,
    name: &str,
    mut arguments: Vec<(String, Constant)>,
) -> Result<Vec<Constant>> {
    let take = |parameter: &String| {
        let at = arguments.iter().position(|(name, _)| name.eq_ignore_ascii_case(parameter));
        let missing = || error!(InvalidInput, "no value was given for parameter ${parameter}");
        Ok(arguments.swap_remove(at.ok_or_else(missing)?).1)
    };
    let values = statement.parameters().iter().map(take).collect::<Result<_>>()?;
    if let Some((extra, _)) = arguments.first() {
        bail!(InvalidInput, "prepared statement \"{name}\" has no parameter ${extra}");
    }
    Ok(values)
}
