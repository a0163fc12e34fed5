//! What a statement asks the database to do.

use std::ops::Range;

use thalweg_plan::{Constant, DataType, Macro, Placement, Query, TableCall, TableDefinition, View};

use crate::{AlterTable, FollowUp, Place, Statement};

/// A name of one to three parts, as it was written.
pub type Name = Vec<String>;

#[derive(Debug)]
pub enum Bound {
    /// Also DESCRIBE, SUMMARIZE, SHOW and PIVOT.
    Query(Query),
    Explain(Explain),
    /// INSERT, UPDATE, DELETE, MERGE or COPY FROM.
    Change(Change),
    CopyTo {
        query: Query,
        path: String,
        /// Names are in lower case. An option that has no value is true.
        options: Vec<(String, Constant)>,
    },
    Create(Create),
    AlterTable(AlterTable),
    Place(Place),
    Rename {
        kind: ObjectKind,
        name: Name,
        if_exists: bool,
        new_name: String,
    },
    Drop {
        kind: ObjectKind,
        name: Name,
        if_exists: bool,
        cascade: bool,
    },
    /// The setting's name is in lower case.
    Set {
        name: String,
        value: Constant,
    },
    Reset {
        name: String,
    },
    /// The name is in lower case. RESET VARIABLE sets it to NULL.
    SetVariable {
        name: String,
        value: Constant,
    },
    Attach(Attach),
    Detach {
        name: String,
        if_exists: bool,
    },
    /// Of the named database, or else of the current one.
    Checkpoint(Option<String>),
    Statistics(StatisticsCommand),
    CreateSecret {
        name: Option<String>,
        if_exists: IfExists,
        options: Vec<(String, Constant)>,
    },
    DropSecret {
        name: String,
        if_exists: bool,
    },
    /// Makes a schema the current one.
    Use(Name),
    Call(TableCall),
    Begin,
    Commit,
    Rollback,
    Prepare {
        name: String,
        statement: Statement,
    },
    /// Each argument is named as in [`Statement::parameters`].
    Execute {
        name: String,
        arguments: Vec<(String, Constant)>,
    },
    Deallocate {
        name: String,
    },
    /// There is nothing to do, as for ALTER TABLE IF EXISTS when the table does not.
    Nothing,
}

#[derive(Debug)]
pub struct Attach {
    /// A path or a connection string, which may hold a password.
    pub target: String,
    pub name: Option<String>,
    pub if_exists: IfExists,
    /// Names are in lower case. An option that has no value is true.
    pub options: Vec<(String, Constant)>,
}

/// The tables are named as they were written, and may be files.
#[derive(Debug)]
pub enum StatisticsCommand {
    /// Of one table, or of all.
    Analyze(Option<Name>),
    Create {
        name: String,
        table: Name,
        columns: Vec<String>,
    },
    Drop {
        name: String,
        if_exists: bool,
    },
    Inject {
        table: Name,
        json: String,
    },
}

#[derive(Debug)]
pub struct Explain {
    /// A query, or a statement that runs one.
    pub statement: Box<Bound>,
    /// Its text.
    pub sql: String,
    pub options: ExplainOptions,
    /// Where DEBUG says to write the bundle.
    pub bundle: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ExplainOptions {
    pub analyze: bool,
    pub verbose: bool,
    pub passes: bool,
    pub memo: bool,
    pub debug: bool,
    pub redact: bool,
    pub format: ExplainFormat,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExplainFormat {
    #[default]
    Text,
    Json,
    Mermaid,
    Html,
}

/// A change to one table, as a query with a row for each row that is added, replaced or deleted.
/// The other fields are positions among the query's output columns.
///
/// The caller runs the query, stores its rows, enforces NOT NULL and keys, and then does the same
/// for each follow-up. If any step fails, it undoes them all.
#[derive(Debug)]
pub struct Change {
    /// The full name.
    pub table: Name,
    pub query: Query,
    /// The new values, in the table's types. Empty if rows are only deleted.
    pub row: Range<usize>,
    /// The position in the table of each of those. If rows may be added, they are all its columns
    /// in order; otherwise the rest keep their values.
    pub columns: Vec<usize>,
    /// The ordinal of the row that is replaced or deleted; none occurs twice. Where it is NULL, or
    /// if there is no such column, the row is added.
    pub ordinal: Option<usize>,
    /// A boolean that is true where the row is deleted, if only some are.
    pub deleted: Option<usize>,
    /// Text that is NULL for a good row, and else the message of a constraint error to raise.
    pub violation: Option<usize>,
    /// What RETURNING shows. Empty if there is no such clause.
    pub returning: Range<usize>,
    pub follow_ups: Vec<FollowUp>,
    pub defaults: Defaults,
}

/// Where a change uses defaults, for a table whose own database fills them in.
#[derive(Clone, Debug, Default)]
pub struct Defaults {
    /// The positions of the columns that added rows leave out.
    pub omitted: Vec<usize>,
    /// Whether some value is the word DEFAULT.
    pub are_named: bool,
}

#[derive(Debug)]
pub struct Create {
    pub name: Name,
    pub temporary: bool,
    pub if_exists: IfExists,
    pub object: Object,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfExists {
    Fail,
    Keep,
    Replace,
}

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "a statement makes just one")]
pub enum Object {
    Schema,
    /// The query, if any, returns the first rows in the table's order and types.
    Table(TableDefinition, Option<Query>),
    View(View),
    Macro(Macro),
    Type(DataType),
    Index {
        /// The full name.
        table: Name,
        columns: Vec<usize>,
        stored: Vec<usize>,
        placement: Placement,
        unique: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Schema,
    Table,
    View,
    Macro,
    Type,
    Index,
}
