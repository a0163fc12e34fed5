//! The checks of CREATE MACRO.

use itertools::Itertools;
use thalweg_plan::{Result, bail, error};

use crate::ast::{Expr, ExprKind, Ident, MacroBody, MacroDefinition};
use crate::binder::Binder;
use crate::binder::expr::needs_no_parentheses;
use crate::binder::types::check_unique;

impl Binder<'_> {
    /// Finds the errors of a macro that do not depend on its arguments.
    pub(super) fn check_overloads(&self, overloads: &[MacroDefinition]) -> Result<()> {
        for MacroDefinition { parameters, body } in overloads {
            let names = parameters.iter().map(|parameter| &parameter.name);
            check_unique(names.clone(), "parameter")?;
            let mut types = parameters.iter().filter_map(|parameter| parameter.ty.as_ref());
            types.try_for_each(|ty| self.data_type(ty).map(drop))?;
            if let MacroBody::Scalar(body) = body {
                check_closed(body, names.collect())?;
            }
        }
        if !overloads.iter().map(|overload| overload.parameters.len()).all_unique() {
            bail!(Binder, "the overloads of a macro must differ in their number of parameters");
        }
        Ok(())
    }
}

/// Fails at a name that would mean a column of whichever query calls the macro.
fn check_closed<'a>(body: &'a Expr, mut known: Vec<&'a Ident>) -> Result<()> {
    for part in body.parts() {
        match &part.kind {
            ExprKind::Lambda(names, _) => known.extend(names),
            ExprKind::Name(path) if !needs_no_parentheses(path) => {
                let name = &path.0[0].text;
                if !known.iter().any(|parameter| parameter.is(name)) {
                    let error =
                        error!(Binder, "the macro has no parameter \"{name}\"").at(part.span);
                    return Err(error.suggest(name, known.iter().map(|parameter| &parameter.text)));
                }
            }
            _ => {}
        }
    }
    Ok(())
}
