//! Scalar functions that a program supplies.

use std::sync::Arc;

use arrow::array::ArrayRef;
use thalweg_functions::ScalarKernel;
use thalweg_plan::{
    Argument, CustomBody, DataType, Function, Functions, Meeting, Result, Signature, bail,
};
use thalweg_vector::Batch;
use thalweg_vector::arrow::{data_type, from_arrow_as, to_arrow};

/// A function from Arrow arrays to an Arrow array of the same length. It sees NULLs too.
#[derive(Clone, Debug)]
pub struct ScalarFunction(Signature<Function>);

impl ScalarFunction {
    /// `body` gets an array for each of `arguments`, of the Arrow type that a result has for it,
    /// and the number of rows. It is called on many threads at once.
    pub fn new(
        name: &str,
        arguments: &[DataType],
        result: DataType,
        body: impl Fn(&[ArrayRef], usize) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> ScalarFunction {
        let name: Arc<str> = name.to_ascii_lowercase().into();
        let (own_name, types, ty) = (name.clone(), arguments.to_vec(), result.clone());
        let kernel: Arc<dyn ScalarKernel> = Arc::new(move |batch: &Batch| {
            let arrays = batch.columns.iter().zip(&types).map(|(column, ty)| to_arrow(column, ty));
            let array = body(&arrays.collect::<Result<Vec<_>>>()?, batch.rows)?;
            let (found, rows) = (data_type(array.data_type())?, array.len());
            if found != data_type(&thalweg_vector::arrow::arrow_type(&ty))? || rows != batch.rows {
                let (wanted, given) = (batch.rows, format!("{rows} values of type {found}"));
                bail!(InvalidInput, "{own_name} returned {given} instead of {wanted} of type {ty}");
            }
            from_arrow_as(&array, &ty)
        });
        let function = Function {
            name,
            volatile: false,
            can_fail: true,
            strict: false,
            makes_null: true,
            custom: Some(CustomBody(Arc::new(kernel))),
        };
        ScalarFunction(Signature { function, arguments: arguments.to_vec(), result })
    }

    /// Says that the same arguments may give another result, so that no call is folded or shared.
    pub fn volatile(mut self) -> ScalarFunction {
        self.0.function.volatile = true;
        self
    }

    pub(super) fn name(&self) -> &str {
        &self.0.function.name
    }

    /// The signature, if each argument widens to its type.
    pub(super) fn resolve(
        &self,
        given: &[Argument],
        coercion: &dyn Functions,
    ) -> Result<Signature<Function>> {
        let wanted = &self.0.arguments;
        let fits = |(argument, ty): (&Argument, &DataType)| {
            let pair = [argument.clone(), Argument::of_type(ty.clone())];
            let common = coercion.common_type(&pair, Meeting::Expression);
            argument.name.is_none() && common.is_ok_and(|common| common == *ty)
        };
        if given.len() != wanted.len() || !given.iter().zip(wanted).all(fits) {
            let given: Vec<_> = given.iter().map(|argument| argument.ty.to_string()).collect();
            let wanted: Vec<_> = wanted.iter().map(DataType::to_string).collect();
            let (name, given, wanted) = (self.name(), given.join(", "), wanted.join(", "));
            bail!(Binder, "{name} takes ({wanted}), not ({given})");
        }
        Ok(self.0.clone())
    }
}
