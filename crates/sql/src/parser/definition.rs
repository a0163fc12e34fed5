//! CREATE, ALTER and DROP.

use thalweg_plan::{Result, error};

use super::operator::Precedence;
use super::{Parser, unsupported};
use crate::ast::*;
use crate::lexer::Kind;
use crate::{IfExists, ObjectKind};

impl Parser<'_> {
    fn object_kind(&mut self, verb: &str) -> Result<ObjectKind> {
        let kind = self.eat_one(&[
            ("TABLE", ObjectKind::Table),
            ("VIEW", ObjectKind::View),
            ("SCHEMA", ObjectKind::Schema),
            ("MACRO", ObjectKind::Macro),
            ("FUNCTION", ObjectKind::Macro),
            ("TYPE", ObjectKind::Type),
            ("INDEX", ObjectKind::Index),
        ]);
        kind.ok_or_else(|| match self.peek() {
            "SEQUENCE" | "PERSISTENT" | "TRIGGER" | "DATABASE" | "MATERIALIZED" | "RECURSIVE" => {
                unsupported(&format!("{verb} {}", self.peek()), self.span())
            }
            _ => self.unexpected("TABLE, VIEW, SCHEMA, MACRO, TYPE or INDEX"),
        })
    }

    pub(super) fn drop(&mut self) -> Result<Statement> {
        let kind = self.object_kind("DROP")?;
        if kind == ObjectKind::Macro {
            self.eat("TABLE");
        }
        let if_exists = self.eat_all(&["IF", "EXISTS"]);
        let name = self.path()?;
        self.refuse(",", "dropping several objects at once")?;
        let cascade = self.eat_one(&[("CASCADE", true), ("RESTRICT", false)]).unwrap_or(false);
        Ok(Statement::Drop { kind, name, if_exists, cascade })
    }

    pub(super) fn create(&mut self) -> Result<Statement> {
        let replaces = self.eat_all(&["OR", "REPLACE"]);
        let temporary = self.eat("TEMP") || self.eat("TEMPORARY");
        if self.eat("SECRET") {
            let if_exists = self.if_exists(replaces)?;
            return self.create_secret(if_exists);
        }
        let unique = self.peek_at(1) == "INDEX" && self.eat("UNIQUE");
        let kind = self.object_kind("CREATE")?;
        let if_exists = self.if_exists(replaces)?;
        let name = self.path()?;
        let object = match kind {
            ObjectKind::Schema => Object::Schema,
            ObjectKind::Table => self.table_definition()?,
            ObjectKind::View => {
                let columns = self.column_names()?;
                self.expect("AS")?;
                Object::View { columns, query: self.stored(Self::query)? }
            }
            ObjectKind::Macro => Object::Macro(self.stored(Self::macro_definitions)?),
            ObjectKind::Type => {
                self.expect("AS")?;
                match self.starts_query(self.next + 2) && self.eat("ENUM") {
                    true => Object::EnumOf(self.parenthesized(Self::query)?),
                    false => Object::Type(self.type_name()?),
                }
            }
            ObjectKind::Index => self.index(unique)?,
        };
        Ok(Statement::Create(Box::new(Create { name, temporary, if_exists, object })))
    }

    /// Reads IF NOT EXISTS, if it comes next.
    pub(super) fn if_exists(&mut self, replaces: bool) -> Result<IfExists> {
        let start = self.span();
        match (replaces, self.eat_all(&["IF", "NOT", "EXISTS"])) {
            (true, true) => Err(error!(Parser, "OR REPLACE contradicts IF NOT EXISTS").at(start)),
            (true, false) => Ok(IfExists::Replace),
            (false, true) => Ok(IfExists::Keep),
            (false, false) => Ok(IfExists::Fail),
        }
    }

    fn index(&mut self, unique: bool) -> Result<Object> {
        self.expect("ON")?;
        let table = self.path()?;
        self.eat_all(&["USING", "ART"]);
        self.refuse("USING", "an index method")?;
        let columns = self.index_columns()?;
        self.refuse("WHERE", "a partial index")?;
        Ok(Object::Index { table, columns, unique })
    }

    fn index_columns(&mut self) -> Result<IndexColumns> {
        let sorted = self.parenthesized_list(|parser| {
            // The direction changes no result, and every index is kept ascending.
            let OrderTerm { expr, .. } = parser.order_term()?;
            expr.as_ident()
                .cloned()
                .ok_or_else(|| unsupported("an index on an expression", expr.span))
        })?;
        let stores = self.eat("STORING") || self.eat("INCLUDE");
        let stored = if stores { self.parenthesized_list(Self::ident)? } else { Vec::new() };
        Ok(IndexColumns { sorted, stored, placement: self.placement()? })
    }

    /// `INDEX [name] (columns)`, as against a column named "index" of a type with a length.
    fn inline_index(&mut self) -> Result<Option<Constraint>> {
        let is_named = self.peek_at(2) == "("
            && self.token_at(self.next + 3).kind != Kind::Number
            && !matches!(self.peek_at(1), "STRUCT" | "MAP" | "ROW" | "TUPLE" | "ENUM");
        if !((is_named || self.peek_at(1) == "(") && self.eat("INDEX")) {
            return Ok(None);
        }
        let name = (self.peek() != "(").then(|| self.ident()).transpose()?;
        Ok(Some(Constraint::Index(name, self.index_columns()?)))
    }

    fn table_definition(&mut self) -> Result<Object> {
        if matches!(self.peek(), "AS" | "WITH")
            || self.token_at(self.token().partner + 1).key == "AS"
        {
            let (columns, placement) = (self.column_names()?, self.placement()?);
            self.expect("AS")?;
            let query = self.query()?;
            let with_data =
                self.eat_all(&["WITH", "DATA"]) || !self.eat_all(&["WITH", "NO", "DATA"]);
            return Ok(Object::TableAs { columns, placement, query, with_data });
        }
        let (mut columns, mut constraints) = (Vec::new(), Vec::new());
        self.parenthesized_list(|parser| {
            let index = parser.inline_index()?;
            match if index.is_some() { index } else { parser.constraint(None)? } {
                Some(constraint) => constraints.push(constraint),
                None => columns.push(parser.column_definition(&mut constraints)?),
            }
            Ok(())
        })?;
        Ok(Object::Table(columns, constraints, self.placement()?))
    }

    fn column_definition(&mut self, constraints: &mut Vec<Constraint>) -> Result<ColumnDefinition> {
        let name = self.ident()?;
        self.refuse_generation()?;
        let ty = self.type_name()?;
        let mut column = ColumnDefinition { name, ty, not_null: false, default: None };
        loop {
            self.refuse_generation()?;
            self.refuse("COLLATE", "COLLATE")?;
            if let Some(constraint) = self.constraint(Some(&column.name))? {
                constraints.push(constraint);
            } else if self.eat_all(&["NOT", "NULL"]) {
                column.not_null = true;
            } else if self.eat("DEFAULT") {
                column.default = Some(self.stored(|parser| parser.expr_above(Precedence::Is))?);
            } else if !self.eat("NULL") {
                return Ok(column);
            }
        }
    }

    fn refuse_generation(&self) -> Result<()> {
        self.refuse("GENERATED", "a generated column")?;
        self.refuse("AS", "a generated column")
    }

    /// A constraint on `column`, or one that lists its columns.
    fn constraint(&mut self, column: Option<&Ident>) -> Result<Option<Constraint>> {
        // As in DuckDB, a constraint's name is only a comment.
        self.after("CONSTRAINT", Self::ident)?;
        let columns = |parser: &mut Self| match column {
            Some(column) => Ok(vec![column.clone()]),
            None => parser.parenthesized_list(Self::ident),
        };
        let primary = self.eat_all(&["PRIMARY", "KEY"]);
        Ok(Some(if primary || self.eat("UNIQUE") {
            Constraint::Key { columns: columns(self)?, primary }
        } else if self.eat("CHECK") {
            Constraint::Check(self.parenthesized(|parser| parser.stored(Self::expr))?)
        } else if self.eat_all(&["FOREIGN", "KEY"]) || self.peek() == "REFERENCES" {
            let columns = columns(self)?;
            self.expect("REFERENCES")?;
            let (table, referenced) = (self.path()?, self.column_names()?);
            Constraint::ForeignKey { columns, table, referenced, cascades: self.deletes_cascade()? }
        } else {
            return Ok(None);
        }))
    }

    /// Reads a foreign key's ON DELETE and ON UPDATE.
    fn deletes_cascade(&mut self) -> Result<bool> {
        let mut cascades = false;
        while self.eat("ON") {
            let start = self.span();
            let on_delete = self.eat_one(&[("DELETE", true), ("UPDATE", false)]);
            let on_delete = on_delete.ok_or_else(|| self.unexpected("DELETE or UPDATE"))?;
            if on_delete && self.eat("CASCADE") {
                cascades = true;
            } else if !self.eat("RESTRICT") && !self.eat_all(&["NO", "ACTION"]) {
                let action = self.source(start.to(self.span()));
                return Err(unsupported(&format!("ON {action} in a foreign key"), start));
            }
        }
        Ok(cascades)
    }

    pub(super) fn macro_definitions(&mut self) -> Result<Vec<MacroDefinition>> {
        self.list(|parser| {
            parser.expect("(")?;
            let parameters = parser.list_until(")", Self::macro_parameter)?;
            parser.expect("AS")?;
            let body = match parser.eat("TABLE") {
                true => MacroBody::Table(parser.query()?),
                false => MacroBody::Scalar(parser.expr()?),
            };
            Ok(MacroDefinition { parameters, body })
        })
    }

    fn macro_parameter(&mut self) -> Result<MacroParameter> {
        let name = self.ident()?;
        let ty = (self.token().kind == Kind::Word).then(|| self.type_name()).transpose()?;
        let has_default = self.eat(":=") || self.eat("=>");
        let default = has_default.then(|| self.expr()).transpose()?;
        Ok(MacroParameter { name, ty, default })
    }

    pub(super) fn alter(&mut self) -> Result<Statement> {
        let kind = self.object_kind("ALTER")?;
        let if_exists = self.eat_all(&["IF", "EXISTS"]);
        let name = self.path()?;
        if self.eat_all(&["RENAME", "TO"]) {
            Ok(Statement::Rename { kind, name, if_exists, new_name: self.ident()? })
        } else if self.starts_placing(kind) {
            self.place(kind, name, if_exists)
        } else if kind == ObjectKind::Table && self.eat_all(&["INJECT", "STATISTICS"]) {
            Ok(Statement::InjectStatistics(name, self.expr()?))
        } else if kind == ObjectKind::Table {
            Ok(Statement::AlterTable { name, if_exists, action: Box::new(self.alteration()?) })
        } else {
            Err(self.unexpected("RENAME TO"))
        }
    }

    /// What follows COMMENT.
    pub(super) fn comment(&mut self) -> Result<Statement> {
        self.expect("ON")?;
        let is_on_column = self.eat_one(&[("TABLE", false), ("COLUMN", true)]);
        let is_on_column = is_on_column.ok_or_else(|| {
            unsupported("a comment on anything but a table or a column", self.span())
        })?;
        let mut parts = vec![self.ident()?];
        while self.eat(".") {
            parts.push(self.label()?);
        }
        if is_on_column && parts.len() == 1 {
            return Err(self.unexpected("a dot and the column's name"));
        }
        let column = parts.pop_if(|_| is_on_column);
        self.expect("IS")?;
        let text = (!self.eat("NULL")).then(|| self.string()).transpose()?;
        let action = Box::new(Alteration::Comment(column, text));
        Ok(Statement::AlterTable { name: Path(parts), if_exists: false, action })
    }

    fn alteration(&mut self) -> Result<Alteration> {
        if let Some(sets) = self.eat_one(&[("SET", true), ("RESET", false)]) {
            return self.layout(sets);
        }
        if !matches!(self.peek(), "RENAME" | "ADD" | "DROP" | "ALTER") {
            return Err(self.unexpected("RENAME, ADD, DROP, ALTER, SET or RESET"));
        }
        let verb = self.advance().key;
        if verb == "ADD"
            && let Some(constraint) = self.constraint(None)?
        {
            return Ok(Alteration::AddConstraint(constraint));
        }
        self.refuse("CONSTRAINT", &format!("{verb} CONSTRAINT"))?;
        self.eat("COLUMN");
        let is_lenient = match verb {
            "ADD" => self.eat_all(&["IF", "NOT", "EXISTS"]),
            "DROP" => self.eat_all(&["IF", "EXISTS"]),
            _ => false,
        };
        if verb != "ALTER" && self.peek_at(1) == "." {
            return self.field_alteration(verb, is_lenient);
        }
        match verb {
            "RENAME" => {
                let column = self.ident()?;
                self.expect("TO")?;
                Ok(Alteration::RenameColumn(column, self.ident()?))
            }
            "ADD" => {
                let mut constraints = Vec::new();
                let column = self.column_definition(&mut constraints)?;
                Ok(Alteration::AddColumn { column, constraints, if_missing: is_lenient })
            }
            "DROP" => {
                let column = self.ident()?;
                // Nothing but the table's own constraints can depend on a column.
                self.eat_one(&[("CASCADE", ()), ("RESTRICT", ())]);
                Ok(Alteration::DropColumn { column, if_exists: is_lenient })
            }
            _ => self.column_alteration(),
        }
    }

    fn field_alteration(&mut self, verb: &str, is_lenient: bool) -> Result<Alteration> {
        let mut path = Path::from(self.ident()?);
        while self.eat(".") {
            path.0.push(self.label()?);
        }
        let change = match verb {
            "ADD" => FieldChange::Add { ty: self.type_name()?, if_missing: is_lenient },
            "DROP" => FieldChange::Drop { if_exists: is_lenient },
            _ => FieldChange::Rename(self.expect("TO").and_then(|_| self.ident())?),
        };
        self.refuse("DEFAULT", "a default for a field")?;
        Ok(Alteration::Field(path, change))
    }

    fn column_alteration(&mut self) -> Result<Alteration> {
        let column = self.ident()?;
        if self.eat("TYPE")
            || self.eat_all(&["SET", "DATA", "TYPE"])
            || self.eat_all(&["SET", "TYPE"])
        {
            let (ty, using) = (self.type_name()?, self.after("USING", Self::expr)?);
            return Ok(Alteration::SetType { column, ty, using });
        }
        let sets = self.eat_one(&[("SET", true), ("DROP", false)]);
        let sets = sets.ok_or_else(|| self.unexpected("TYPE, SET or DROP"))?;
        if self.eat_all(&["NOT", "NULL"]) {
            return Ok(Alteration::SetNotNull(column, sets));
        }
        self.expect("DEFAULT")?;
        Ok(Alteration::SetDefault(column, sets.then(|| self.stored(Self::expr)).transpose()?))
    }
}
