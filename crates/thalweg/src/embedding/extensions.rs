//! The names that a program has defined on a connection.

use std::collections::HashMap;
use std::sync::Arc;

use thalweg_exec::SourceTable;
use thalweg_functions::Registry;
use thalweg_plan::{
    AggregateFunction, Argument, DataType, Function, FunctionKind, Functions, Macro, Meeting,
    Relation, Result, Signature, View, bail,
};

use super::source::Supplied;
use super::{ScalarFunction, TableSource};
use crate::Connection;
use crate::attached::lake::ScanHistory;
use crate::catalog::{MAIN_SCHEMA, TEMP_DATABASE};

/// They belong to no transaction, and hide the catalog's objects of the same names.
#[derive(Clone, Debug, Default)]
pub struct Extensions {
    /// Each by its name in lower case.
    relations: HashMap<String, Relation>,
    macros: HashMap<String, Arc<Macro>>,
    functions: HashMap<String, ScalarFunction>,
    pub is_confined: bool,
    pub scan_history: ScanHistory,
}

impl Extensions {
    pub fn relation(&self, name: &[String]) -> Option<Relation> {
        find(&self.relations, name).cloned()
    }

    pub fn find_macro(&self, name: &[String]) -> Option<Arc<Macro>> {
        find(&self.macros, name).cloned()
    }
}

fn find<'a, T>(all: &'a HashMap<String, T>, name: &[String]) -> Option<&'a T> {
    match name {
        [name] if !all.is_empty() => all.get(&name.to_ascii_lowercase()),
        _ => None,
    }
}

impl Functions for Extensions {
    fn kind(&self, name: &str) -> Option<FunctionKind> {
        Registry.kind(name).or(self.functions.get(name).map(|_| FunctionKind::Scalar))
    }

    fn names(&self) -> Vec<&str> {
        Registry.names().into_iter().chain(self.functions.keys().map(String::as_str)).collect()
    }

    fn resolve_scalar(&self, name: &str, arguments: &[Argument]) -> Result<Signature<Function>> {
        match self.functions.get(name) {
            Some(function) => function.resolve(arguments, self),
            None => Registry.resolve_scalar(name, arguments),
        }
    }

    fn resolve_aggregate(
        &self,
        name: &str,
        arguments: &[Argument],
    ) -> Result<Signature<AggregateFunction>> {
        Registry.resolve_aggregate(name, arguments)
    }

    fn common_type(&self, operands: &[Argument], place: Meeting) -> Result<DataType> {
        Registry.common_type(operands, place)
    }
}

impl Connection {
    /// Lets this connection's statements read `source` as a table, in place of any of that name.
    pub fn register(&mut self, name: &str, source: Arc<dyn TableSource>) -> Result<()> {
        let table = Relation::Table(SourceTable::new(Arc::new(Supplied::new(name, source)?)));
        self.extensions().relations.insert(name.to_ascii_lowercase(), table);
        Ok(())
    }

    /// Like `CREATE TEMPORARY VIEW`, but the view is in no listing and outlives a rollback. It is
    /// first checked when it is used.
    pub fn register_view(&mut self, name: &str, query: &str) {
        let schema = vec![TEMP_DATABASE.into(), MAIN_SCHEMA.into()];
        let view = Arc::new(View { sql: query.into(), aliases: Vec::new(), schema });
        self.extensions().relations.insert(name.to_ascii_lowercase(), Relation::View(view));
    }

    /// Forgets a registered table or view, and says whether there was one.
    pub fn unregister(&mut self, name: &str) -> bool {
        self.extensions().relations.remove(&name.to_ascii_lowercase()).is_some()
    }

    /// The same for a macro, whose `definition` is what follows the name: `(a, b) AS a + b`.
    pub fn register_macro(&mut self, name: &str, definition: &str) {
        let definition = Arc::new(Macro { sql: definition.into() });
        self.extensions().macros.insert(name.to_ascii_lowercase(), definition);
    }

    /// Fails if the name is that of a built-in function, whose meaning the optimizer relies on.
    pub fn register_function(&mut self, function: ScalarFunction) -> Result<()> {
        let name = function.name().to_owned();
        if Registry.kind(&name).is_some() {
            bail!(Catalog, "\"{name}\" is a built-in function");
        }
        self.extensions().functions.insert(name, function);
        Ok(())
    }
}
