//! The user's own packages, as records of what their files define.

use thalweg_flux_syntax::ast::{File, StatementKind};
use thalweg_flux_syntax::check::analyze;
use thalweg_flux_syntax::packages::Packages;
use thalweg_plan::Result;

use crate::Host;
use crate::interpreter::Interpreter;
use crate::library::PRELUDE;
use crate::value::{Record, Scope, Value};

/// Loads what a script imports, checks it, and calls `work` with an interpreter that is ready for it.
pub fn with_imports<T>(
    text: &str,
    file: &File,
    host: &dyn Host,
    work: impl FnOnce(&Interpreter) -> Result<T>,
) -> Result<T> {
    let find = |folder: &str| host.flux_files(folder);
    let mut packages = Packages::new(text.len(), &find);
    packages.import(file)?;
    analyze(file, packages.library()).errors.into_iter().next().map_or(Ok(()), Err)?;
    let cx = Interpreter::new(host);
    let loaded = packages.loaded().iter().try_for_each(|(path, files)| {
        let members = Value::Record(evaluate(&cx, files)?.into());
        cx.imported.borrow_mut().insert(path.clone(), members);
        Ok(())
    });
    loaded.and_then(|()| work(&cx)).map_err(|error| packages.placed(error))
}

fn evaluate(cx: &Interpreter, files: &[File]) -> Result<Record> {
    let mut members = Record::default();
    for file in files {
        let earlier = members.iter().map(|(name, value)| (name.clone(), value.clone()));
        let scope = earlier.fold(Scope::default(), |scope, (name, value)| scope.with(name, value));
        let mut scope = file.imports.iter().try_fold(scope, |scope, it| cx.import(scope, it))?;
        for statement in &file.body {
            cx.execute(&mut scope, statement)?;
            let (name, value) = match &statement.kind {
                StatementKind::Assign { name, .. } => (name, scope.get(&name.name).cloned()),
                StatementKind::Option { package: None, name, .. } => {
                    (name, cx.member(PRELUDE[0], &name.name))
                }
                _ => continue,
            };
            members.extend(value.map(|value| (name.name.clone(), value)));
        }
    }
    Ok(members)
}
