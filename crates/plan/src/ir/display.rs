//! Expressions as text, for plans and messages.

use std::fmt;

use super::{Scalar, ScalarId, Scalars, SubqueryKind};
use crate::{DataType, Value, with_stack};

impl Scalars {
    /// The expression in SQL's notation, with columns by name.
    pub fn display(&self, id: ScalarId) -> impl fmt::Display + '_ {
        fmt::from_fn(move |f| with_stack(|| self.write(f, id)))
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, id: ScalarId) -> fmt::Result {
        let ty = self.ty(id);
        let show = |id: &ScalarId| self.display(*id);
        match &self[id] {
            Scalar::Column(column) => f.write_str(&self[*column].name),
            Scalar::Literal(value) => write_literal(f, value, ty),
            Scalar::Parameter(number) => write!(f, "${number}"),
            Scalar::Compare(op, left, right) => self.write_infix(f, op.symbol(), &[*left, *right]),
            Scalar::And(operands) => self.write_infix(f, "AND", operands),
            Scalar::Or(operands) => self.write_infix(f, "OR", operands),
            Scalar::Not(input) => match self[*input] {
                Scalar::IsNull(tested) => write!(f, "{} IS NOT NULL", self.operand(tested)),
                _ => write!(f, "NOT {}", self.operand(*input)),
            },
            Scalar::IsNull(input) => write!(f, "{} IS NULL", self.operand(*input)),
            Scalar::In(input, list) => {
                write!(f, "{} IN ({})", self.operand(*input), self.list(list))
            }
            Scalar::Case(arms, otherwise) => {
                f.write_str("CASE")?;
                for (when, then) in arms {
                    write!(f, " WHEN {} THEN {}", show(when), show(then))?;
                }
                write!(f, " ELSE {} END", show(otherwise))
            }
            Scalar::Coalesce(operands) => write!(f, "coalesce({})", self.list(operands)),
            Scalar::Cast(input) => write!(f, "{}::{ty}", self.operand(*input)),
            Scalar::Try(input) => write!(f, "TRY({})", show(input)),
            Scalar::TryCast(input) => write!(f, "TRY_CAST({} AS {ty})", show(input)),
            Scalar::Call(function, operands) if self.is_infix(id) => {
                self.write_infix(f, &function.name, operands)
            }
            Scalar::Call(function, operands) => {
                write!(f, "{}({})", function.name, self.list(operands))
            }
            Scalar::MapList { list, element, body, .. } => {
                write!(f, "[{} FOR {} IN {}]", show(body), self[*element].name, show(list))
            }
            Scalar::FoldList { list, initial, body, .. } => {
                write!(f, "list_reduce({}, {}, {})", show(list), show(body), show(initial))
            }
            Scalar::Subquery { kind, .. } => match kind {
                SubqueryKind::Scalar(column) => write!(f, "subquery({})", self[*column].name),
                SubqueryKind::Exists => f.write_str("EXISTS(subquery)"),
                SubqueryKind::Any(test) => write!(f, "ANY({})", show(test)),
            },
        }
    }

    fn is_infix(&self, id: ScalarId) -> bool {
        match &self[id] {
            Scalar::Call(function, operands) => {
                operands.len() == 2 && !function.name.starts_with(char::is_alphabetic)
            }
            Scalar::Compare(..) | Scalar::And(_) | Scalar::Or(_) => true,
            Scalar::Not(_) | Scalar::IsNull(_) | Scalar::In(..) => true,
            _ => false,
        }
    }

    fn operand(&self, id: ScalarId) -> impl fmt::Display + '_ {
        let (open, close) = if self.is_infix(id) { ("(", ")") } else { ("", "") };
        fmt::from_fn(move |f| write!(f, "{open}{}{close}", self.display(id)))
    }

    fn list(&self, ids: &[ScalarId]) -> String {
        ids.iter().map(|&id| self.display(id).to_string()).collect::<Vec<_>>().join(", ")
    }

    fn write_infix(&self, f: &mut fmt::Formatter<'_>, op: &str, ids: &[ScalarId]) -> fmt::Result {
        let operands: Vec<_> = ids.iter().map(|&id| self.operand(id).to_string()).collect();
        f.write_str(&operands.join(&format!(" {op} ")))
    }
}

fn write_literal(f: &mut fmt::Formatter<'_>, value: &Value, ty: &DataType) -> fmt::Result {
    let text = value.display(ty).to_string();
    if value.is_null() || ty.is_numeric() || matches!(ty, DataType::Boolean | DataType::List(_)) {
        f.write_str(&text)
    } else {
        write!(f, "'{}'", text.replace('\'', "''"))
    }
}
