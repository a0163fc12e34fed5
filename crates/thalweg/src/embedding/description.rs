//! What a statement takes and returns, found without running it.

use std::cell::OnceCell;

use thalweg_plan::{Constant, DataType, Field, Result, Value};
use thalweg_sql::{Bound, Context, Statement};

use crate::Connection;
use crate::rows::{ResultKind, output_fields};
use crate::scope::Scope;
use crate::table_functions;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    /// The type of each of [`Statement::parameters`].
    pub parameters: Vec<DataType>,
    /// What running it would return, but with a count of zero.
    pub kind: ResultKind,
    /// Empty if it returns no rows.
    pub columns: Vec<Field>,
}

impl Connection {
    /// Describes a statement whose parameters have no values yet. One whose type is not among
    /// `declared` gets that of the place where it stands, or else `VARCHAR`.
    ///
    /// It changes nothing, and a failure leaves the open transaction as it is.
    pub fn describe(
        &mut self,
        statement: &Statement,
        declared: &[Option<DataType>],
    ) -> Result<Description> {
        let place =
            |at: usize| declared.get(at).cloned().flatten().map_or_else(OnceCell::new, Into::into);
        let types: Vec<_> = (0..statement.parameters().len()).map(place).collect();
        let nulls = || {
            let types = types.iter().map(|ty| ty.get().cloned().unwrap_or(DataType::Varchar));
            types.map(|ty| Constant { value: Value::Null, ty }).collect()
        };
        self.inspect(nulls(), |scope, prepared| {
            if types.iter().any(|ty| ty.get().is_none()) {
                // What is wrong with the statement is left for the next binding to report.
                let _ = thalweg_sql::bind(
                    statement,
                    &Context { parameter_types: &types, ..scope.binding() },
                );
                scope.parameters = nulls();
            }
            let bound = scope.bind(statement).or_else(|error| {
                // Text that has a value adapts to the type that it meets, and a NULL does not.
                let texts = scope.parameters.iter_mut().filter(|it| it.ty == DataType::Varchar);
                texts.for_each(|parameter| parameter.value = Value::text(""));
                scope.bind(statement).map_err(|_| error)
            })?;
            let parameters = scope.parameters.iter().map(|it| it.ty.clone()).collect();
            let bound = prepared.expand(scope, bound)?;
            described(scope, parameters, bound)
        })
    }

    /// The same for a statement with these values, on which its columns may depend.
    pub fn describe_with(
        &mut self,
        statement: &Statement,
        values: &[Constant],
    ) -> Result<Description> {
        self.inspect(values.to_vec(), |scope, prepared| {
            let bound = scope.bind(statement)?;
            let bound = prepared.expand(scope, bound)?;
            described(scope, values.iter().map(|it| it.ty.clone()).collect(), bound)
        })
    }
}

fn described(scope: &Scope, parameters: Vec<DataType>, bound: Bound) -> Result<Description> {
    let (kind, columns) = match bound {
        Bound::Query(query) => (ResultKind::Rows, output_fields(&query.ir.scalars, &query.output)),
        Bound::Change(change) if !change.returning.is_empty() => {
            let output = &change.query.output[change.returning];
            (ResultKind::Rows, output_fields(&change.query.ir.scalars, output))
        }
        Bound::Change(_) | Bound::CopyTo { .. } => (ResultKind::Changed(0), Vec::new()),
        Bound::Explain(_) => (ResultKind::Plan, vec![Field::new("plan", DataType::Varchar)]),
        Bound::Call(call) if call.name != "dbgen" => {
            (ResultKind::Rows, table_functions::call(scope, &call)?.schema().columns.clone())
        }
        _ => (ResultKind::Nothing, Vec::new()),
    };
    Ok(Description { parameters, kind, columns })
}
