//! Statements about whole databases, and the secrets that open them.

use thalweg_plan::Result;

use super::Parser;
use crate::IfExists;
use crate::ast::{Plain, Statement};

impl Parser<'_> {
    pub(super) fn attach(&mut self) -> Result<Statement> {
        let replaces = self.eat_all(&["OR", "REPLACE"]);
        let if_exists = self.if_exists(replaces)?;
        self.eat("DATABASE");
        let target = self.primary()?;
        let name = self.after("AS", Self::ident)?;
        let options = if self.peek() == "(" { self.copy_options()? } else { Vec::new() };
        Ok(Statement::Attach { target, name, if_exists, options })
    }

    pub(super) fn detach(&mut self) -> Result<Statement> {
        self.eat("DATABASE");
        let if_exists = self.eat_all(&["IF", "EXISTS"]);
        Ok(Statement::Plain(Plain::Detach { name: self.ident()?, if_exists }))
    }

    pub(super) fn checkpoint(&mut self) -> Result<Statement> {
        let database = (!self.at_end()).then(|| self.ident()).transpose()?;
        Ok(Statement::Plain(Plain::Checkpoint(database)))
    }

    pub(super) fn create_secret(&mut self, if_exists: IfExists) -> Result<Statement> {
        let name = (self.peek() != "(").then(|| self.ident()).transpose()?;
        if self.peek() != "(" {
            return Err(self.unexpected("the secret's options, in parentheses"));
        }
        Ok(Statement::CreateSecret { name, if_exists, options: self.copy_options()? })
    }

    pub(super) fn drop_secret(&mut self) -> Result<Statement> {
        let if_exists = self.eat_all(&["IF", "EXISTS"]);
        Ok(Statement::Plain(Plain::DropSecret { name: self.ident()?, if_exists }))
    }
}
