//! Runs a function of DataFusion's as a kernel, for those whose results agree with DuckDB's.

use std::sync::Arc;

use arrow::datatypes::{DataType as Arrow, Field};
use datafusion_common::config::ConfigOptions;
use datafusion_common::{DataFusionError, ScalarValue};
use datafusion_expr::{ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF};
use thalweg_plan::{DataType, Result, error};
use thalweg_vector::arrow::{from_arrow, to_arrow};
use thalweg_vector::{Batch, Selection, Vector};

use crate::registry::{Call, Kernel};
use crate::rows::{complete_rows, kernel, strictly};

/// `options` are further text arguments, after those of the call.
pub fn borrowed(call: &Call, function: Arc<ScalarUDF>, options: &'static [&str]) -> Result<Kernel> {
    let types: Vec<DataType> = call.arguments.iter().map(|argument| argument.ty.clone()).collect();
    let (name, result) = (call.name.to_owned(), call.result.clone());
    let config = Arc::new(ConfigOptions::default());
    kernel(move |all| {
        // Some of its functions compute, and fail, on the slots under NULLs.
        let complete = Selection::new(complete_rows(all));
        let batch = all.filter(&complete);
        if batch.rows == 0 {
            return Ok(Vector::nulls(&result, all.rows));
        }
        let arrays =
            batch.columns.iter().zip(&types).map(|(column, ty)| to_arrow(&column.flat(), ty));
        let options = options.iter().map(|&option| Ok(ScalarValue::from(option).into()));
        let args: Vec<ColumnarValue> = arrays
            .map(|array| array.map(ColumnarValue::Array))
            .chain(options)
            .collect::<Result<_>>()?;
        let invoke = || -> Result<_, DataFusionError> {
            let mut args = args;
            // Not all of them take views.
            for argument in args.iter_mut().filter(|it| it.data_type() == Arrow::Utf8View) {
                *argument = argument.cast_to(&Arrow::Utf8, None)?;
            }
            let arg_fields: Vec<_> =
                args.iter().map(|it| Field::new("", it.data_type(), true).into()).collect();
            let scalar_arguments = &vec![None; args.len()];
            let return_field = function.return_field_from_args(ReturnFieldArgs {
                arg_fields: &arg_fields,
                scalar_arguments,
            })?;
            let (number_rows, config_options) = (batch.rows, config.clone());
            let arguments =
                ScalarFunctionArgs { args, arg_fields, number_rows, return_field, config_options };
            function.invoke_with_args(arguments)?.into_array(batch.rows)
        };
        let array =
            invoke().map_err(|cause| error!(InvalidInput, "{name}: {}", cause.message()))?;
        let mut places = vec![0; all.rows];
        complete.rows().iter().zip(0..).for_each(|(&row, place)| places[row as usize] = place);
        Ok(strictly(from_arrow(&array)?.take(&places), all))
    })
}

/// The kernel that passes the result of `first` to `second`.
pub fn piped(first: Kernel, second: Kernel) -> Result<Kernel> {
    kernel(move |batch| second.call(&Batch::new(vec![first.call(batch)?], batch.rows)))
}
