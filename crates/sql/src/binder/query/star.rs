//! Expands `*` and `COLUMNS(...)` into expressions of single columns, before those are bound.

use regex::Regex;
use thalweg_plan::{DataType, Result, ScalarId, Span, Value, bail, error, with_stack};

use crate::ast::{Argument, Expr, ExprKind, Ident, Path, SelectItem, Star};
use crate::binder::Binder;
use crate::binder::expr::expected_lambda;
use crate::binder::scope::Column;
use crate::binder::types::check_unique;
use crate::limits::MAX_COLUMNS;

/// A column that a star or COLUMNS has selected.
struct Selected {
    name: String,
    expr: Expr,
    /// What `\0`, `\1` and so on stand for in an alias.
    captures: Vec<String>,
}

impl Selected {
    fn new(name: String, expr: Expr) -> Selected {
        Selected { captures: vec![name.clone()], name, expr }
    }

    /// Puts the captures into an alias, in which a doubled backslash stands for one.
    fn fill_in(&self, alias: &str) -> String {
        let (mut name, mut letters) = (String::new(), alias.chars().peekable());
        while let Some(letter) = letters.next() {
            let escaped =
                letters.next_if(|&next| letter == '\\' && matches!(next, '0'..='9' | '\\'));
            match escaped.and_then(|escaped| escaped.to_digit(10)) {
                Some(group) => name.extend(self.captures.get(group as usize).cloned()),
                None => name.push(letter),
            }
        }
        if name.is_empty() { self.name.clone() } else { name }
    }

    fn item(&self, expr: Expr, alias: Option<&Ident>) -> SelectItem {
        let name = alias.map_or(self.name.clone(), |alias| self.fill_in(&alias.text));
        let is_plain = matches!(&expr.kind, ExprKind::Resolved(own, _) if *own == name);
        let alias = (!is_plain).then(|| Ident::new(name, expr.span));
        SelectItem::new(expr, alias)
    }
}

/// A part of an expression that passes `test`, outside its subqueries.
fn find(expr: &Expr, test: impl Fn(&ExprKind) -> bool) -> Option<&Expr> {
    expr.parts().find(|part| test(&part.kind))
}

/// Replaces each outermost part that passes `test`.
fn replace(expr: &mut Expr, test: impl Fn(&ExprKind) -> bool + Copy, new: &Expr) {
    match test(&expr.kind) {
        true => *expr = new.clone(),
        false => with_stack(|| expr.for_each_operand_mut(|operand| replace(operand, test, new))),
    }
}

fn is_star(kind: &ExprKind) -> bool {
    matches!(kind, ExprKind::Star(_))
}

fn is_columns(kind: &ExprKind) -> bool {
    matches!(kind, ExprKind::Columns(_))
}

pub(super) fn has_star(expr: &Expr) -> bool {
    find(expr, |kind| is_star(kind) || is_columns(kind)).is_some()
}

/// The star of a test on column names, such as `* LIKE 'a%'`.
fn tested_star(expr: &Expr) -> Option<&Expr> {
    let subject = match &expr.kind {
        ExprKind::Not(test) => return tested_star(test),
        ExprKind::Operator(op, operands) if op.contains("~~") => operands.first()?,
        ExprKind::Call(call)
            if call.is("regexp_full_match")
                || call.is("like_escape")
                || call.is("ilike_escape") =>
        {
            &call.arguments.first()?.value
        }
        _ => return None,
    };
    is_star(&subject.kind).then_some(subject)
}

impl Binder<'_> {
    pub(in crate::binder) fn expand_items(
        &mut self,
        written: &[SelectItem],
    ) -> Result<Vec<SelectItem>> {
        let mut items = Vec::with_capacity(written.len());
        for item in written {
            match self
                .expand_item(&item.expr, item.alias.as_ref())
                .map_err(|e| e.at(item.expr.span))?
            {
                Some(expanded) => items.extend(expanded),
                None => items.push(item.clone()),
            }
            if items.len() > MAX_COLUMNS {
                bail!(Binder, "the select list has more than the limit of {MAX_COLUMNS} columns");
            }
        }
        Ok(items)
    }

    /// `None` if there is nothing to expand.
    pub(super) fn expand_columns(&mut self, expr: &Expr) -> Result<Option<Vec<SelectItem>>> {
        self.expand_item(expr, None).map_err(|error| error.at(expr.span))
    }

    /// A condition with COLUMNS must hold for each column.
    pub(super) fn expanded_condition(&mut self, expr: &Expr) -> Result<ScalarId> {
        if find(expr, is_columns).is_none() {
            return self.condition(expr);
        }
        if let ExprKind::And(conjuncts) = &expr.kind {
            let expand = |conjunct| with_stack(|| self.expanded_condition(conjunct));
            return conjuncts.iter().map(expand).collect::<Result<_>>().map(|all| self.and(all));
        }
        let each = self.expand_columns(expr)?.unwrap_or_default();
        let conditions = each.iter().map(|one| self.condition(&one.expr)).collect::<Result<_>>()?;
        Ok(self.and(conditions))
    }

    fn expand_item(
        &mut self,
        expr: &Expr,
        alias: Option<&Ident>,
    ) -> Result<Option<Vec<SelectItem>>> {
        if is_star(&expr.kind) || tested_star(expr).is_some() {
            let selected = self.selection(expr)?;
            return Ok(Some(
                selected.iter().map(|one| one.item(one.expr.clone(), alias)).collect(),
            ));
        }
        if find(expr, is_columns).is_none() {
            return Ok(None);
        }
        let mut expr = expr.clone();
        self.unpack(&mut expr)?;
        let Some(columns @ Expr { kind: ExprKind::Columns(selector), .. }) =
            find(&expr, is_columns)
        else {
            return Ok(Some(vec![SelectItem::new(expr, alias.cloned())]));
        };
        let text = columns.to_string();
        if let Some(other) = find(&expr, |kind| is_columns(kind) && kind.to_string() != text) {
            return Err(
                error!(Binder, "one expression cannot have different COLUMNS").at(other.span)
            );
        }
        let selected = self.selection(selector)?;
        if selected.is_empty() {
            return Err(error!(Binder, "{text} matches no column").at(columns.span));
        }
        let instance = |one: &Selected| {
            let mut instance = expr.clone();
            replace(&mut instance, is_columns, &one.expr);
            one.item(instance, alias)
        };
        Ok(Some(selected.iter().map(instance).collect()))
    }

    /// Spreads each `*COLUMNS(...)` over the arguments or the list that it stands in.
    fn unpack(&mut self, expr: &mut Expr) -> Result<()> {
        let mut spread = |expr: Expr| -> Result<Vec<Expr>> {
            let ExprKind::Unpack(columns) = &expr.kind else { return Ok(vec![expr]) };
            let each = self.expand_columns(columns)?;
            let each = each.ok_or_else(|| error!(Binder, "UNPACK needs COLUMNS").at(expr.span))?;
            Ok(each.iter().map(|one| Expr::clone(&one.expr)).collect())
        };
        match &mut expr.kind {
            ExprKind::Call(call) => {
                for Argument { name, value } in std::mem::take(&mut call.arguments) {
                    let named = |value| Argument { name: name.clone(), value };
                    call.arguments.extend(spread(value)?.into_iter().map(named));
                }
            }
            ExprKind::In(_, list) => {
                *list = std::mem::take(list)
                    .into_iter()
                    .map(spread)
                    .collect::<Result<Vec<_>>>()?
                    .concat();
            }
            ExprKind::Unpack(_) => bail!(Binder, "*COLUMNS is allowed only in a list of arguments"),
            _ => {}
        }
        let mut outcome = Ok(());
        expr.for_each_operand_mut(|operand| {
            outcome = outcome.clone().and_then(|()| with_stack(|| self.unpack(operand)));
        });
        outcome
    }

    /// What a star selects, or the argument of COLUMNS: a pattern, a list of names or a lambda.
    fn selection(&mut self, selector: &Expr) -> Result<Vec<Selected>> {
        let span = selector.span;
        if let ExprKind::Star(star) = &selector.kind {
            return self.star(star, span);
        }
        if let Some(star) = tested_star(selector) {
            let all = self.selection(star)?;
            return self.select_by_name(all, selector, is_star);
        }
        let all = self.star(&Star::default(), span)?;
        if let ExprKind::Lambda(names, test) = &selector.kind {
            let name = &names[0].text;
            let is_name =
                |kind: &ExprKind| matches!(kind, ExprKind::Name(path) if path.last().is(name));
            return self.select_by_name(all, test, is_name);
        }
        if find(selector, |kind| matches!(kind, ExprKind::Operator(op, _) if op == "->")).is_some()
        {
            return Err(expected_lambda(selector));
        }
        // Inside a larger expression, a star is the list of its columns' names.
        let mut selector = selector.clone();
        if let Some(star) = find(&selector, is_star).cloned() {
            let names =
                self.selection(&star)?.into_iter().map(|one| ExprKind::string(one.name).at(span));
            replace(&mut selector, is_star, &ExprKind::call("list_value", names, span).at(span));
        }
        match self.constant(&selector, "the argument of COLUMNS")?.value {
            Value::List(names) => {
                let names: Vec<_> = names.iter().filter_map(Value::as_str).collect();
                let is_listed = |one: &Selected, name: &str| one.name.eq_ignore_ascii_case(name);
                if let Some(stray) =
                    names.iter().find(|name| !all.iter().any(|one| is_listed(one, name)))
                {
                    let error = error!(Binder, "column \"{stray}\" not found");
                    return Err(error.suggest(stray, all.iter().map(|one| &one.name)));
                }
                Ok(all
                    .into_iter()
                    .filter(|one| names.iter().any(|name| is_listed(one, name)))
                    .collect())
            }
            pattern => select_by_pattern(all, &pattern),
        }
    }

    /// The columns for which `test` holds when their name stands in for each `placeholder`.
    fn select_by_name(
        &mut self,
        all: Vec<Selected>,
        test: &Expr,
        placeholder: impl Fn(&ExprKind) -> bool + Copy,
    ) -> Result<Vec<Selected>> {
        let mut selected = Vec::new();
        for one in all {
            let mut test = test.clone();
            replace(&mut test, placeholder, &ExprKind::string(&one.name).at(one.expr.span));
            if self.constant_as(&test, &DataType::Boolean, "a test of column names")? == Value::TRUE
            {
                selected.push(one);
            }
        }
        Ok(selected)
    }

    fn star(&mut self, star: &Star, span: Span) -> Result<Vec<Selected>> {
        let mut columns = self.star_columns(star.qualifier.as_ref(), span)?;
        let names = |path: &Path, (one, column): &(Selected, Option<Column>)| match column {
            Some(column) => column.is_named_by(path),
            None => path.last().is(&one.name),
        };
        let replaced: Vec<_> =
            star.replace.iter().map(|(_, name)| Path::from(name.clone())).collect();
        check_unique(star.replace.iter().map(|(_, name)| name), "REPLACE of column")?;
        let mentioned =
            star.exclude.iter().chain(&replaced).chain(star.rename.iter().map(|(old, _)| old));
        for path in mentioned {
            if !columns.iter().any(|column| names(path, column)) {
                let name = &path.last().text;
                let error = error!(Binder, "the star has no column \"{name}\"").at(path.span());
                return Err(error.suggest(name, columns.iter().map(|(one, _)| &one.name)));
            }
        }
        columns.retain(|column| !star.exclude.iter().any(|path| names(path, column)));
        for column in &mut columns {
            let renamed = star.rename.iter().find(|(old, _)| names(old, column));
            if let Some((new, name)) = star.replace.iter().find(|(_, name)| name.is(&column.0.name))
            {
                column.0 = Selected::new(name.text.clone(), new.clone());
            }
            if let Some((_, name)) = renamed {
                column.0.name = name.text.clone();
            }
        }
        Ok(columns.into_iter().map(|(one, _)| one).collect())
    }

    /// The columns of FROM or of a table, or else the fields of a struct.
    fn star_columns(
        &mut self,
        qualifier: Option<&Path>,
        span: Span,
    ) -> Result<Vec<(Selected, Option<Column>)>> {
        let select = |column: &Column| {
            let expr = column.to_expr(span);
            (Selected::new(column.name.clone(), expr), Some(column.clone()))
        };
        let Some(path) = qualifier else {
            let columns: Vec<_> =
                self.level().scopes.iter().flat_map(|scope| scope.listed()).map(select).collect();
            return if columns.is_empty() {
                Err(error!(Binder, "* needs a FROM clause"))
            } else {
                Ok(columns)
            };
        };
        for scope in self.names.levels.iter().rev().flat_map(|level| &level.scopes) {
            let columns: Vec<_> = scope.of_table(&path.0).map(select).collect();
            if !columns.is_empty() {
                return Ok(columns);
            }
        }
        let Some(value) = self.try_name(&path.0)? else {
            return Err(self.unknown_table(path.last()));
        };
        let DataType::Struct(fields) = self.ty(value.id) else {
            bail!(Binder, "{path} is neither a table nor a struct");
        };
        let field = |name: &String| {
            let whole = Box::new(ExprKind::Name(path.clone()).at(span));
            (
                Selected::new(
                    name.clone(),
                    ExprKind::Field(whole, Ident::new(name, span)).at(span),
                ),
                None,
            )
        };
        Ok(fields.iter().map(|member| field(&member.name)).collect())
    }
}

fn select_by_pattern(all: Vec<Selected>, pattern: &Value) -> Result<Vec<Selected>> {
    let Some(pattern) = pattern.as_str() else {
        bail!(Binder, "COLUMNS takes a star, a regular expression, a list of names or a lambda");
    };
    let pattern = Regex::new(pattern).map_err(|fault| error!(Binder, "{fault}"))?;
    let capture = |mut one: Selected| {
        let groups = pattern.captures(&one.name)?;
        one.captures
            .extend(groups.iter().skip(1).map(|group| group.map_or("", |g| g.as_str()).into()));
        Some(one)
    };
    Ok(all.into_iter().filter_map(capture).collect())
}
