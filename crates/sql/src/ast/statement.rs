//! Statements.

use thalweg_plan::{Placement, Transform};

use super::{Argument, Cte, Direction, Expr, Ident, Path, Query, SelectItem, TableRef, TypeName};
use crate::{ExplainOptions, IfExists, ObjectKind, PlacementChange};

#[derive(Debug)]
pub enum Statement {
    Query(Query),
    Explain {
        statement: Box<Statement>,
        sql: String,
        options: ExplainOptions,
        bundle: Option<String>,
    },
    Change(Box<Change>),
    CopyTo {
        query: Query,
        path: Expr,
        options: Vec<Argument>,
    },
    Create(Box<Create>),
    AlterTable {
        name: Path,
        if_exists: bool,
        action: Box<Alteration>,
    },
    Rename {
        kind: ObjectKind,
        name: Path,
        if_exists: bool,
        new_name: Ident,
    },
    Place {
        kind: ObjectKind,
        name: Path,
        if_exists: bool,
        /// A column, and the value that it has in the partition.
        partition: Option<Box<(Ident, Expr)>>,
        change: PlacementChange,
    },
    Drop {
        kind: ObjectKind,
        name: Path,
        if_exists: bool,
        cascade: bool,
    },
    Set(Ident, Expr),
    Reset(Ident),
    SetVariable(Ident, Expr),
    Use(Path),
    Call(Path, Vec<Argument>),
    Begin,
    Commit,
    Rollback,
    Prepare(Ident, crate::Statement),
    Execute(Ident, Vec<Argument>),
    Deallocate(Ident),
    Attach {
        target: Expr,
        name: Option<Ident>,
        if_exists: IfExists,
        options: Vec<Argument>,
    },
    CreateSecret {
        name: Option<Ident>,
        if_exists: IfExists,
        options: Vec<Argument>,
    },
    InjectStatistics(Path, Expr),
    /// A statement with nothing in it to bind.
    Plain(Plain),
    /// Asks for what always holds, as VACUUM does, perhaps of one table.
    Satisfied(Option<Path>),
}

#[derive(Debug)]
pub enum Plain {
    Detach { name: Ident, if_exists: bool },
    Checkpoint(Option<Ident>),
    Analyze(Option<Path>),
    CreateStatistics { name: Ident, columns: Vec<Ident>, table: Path },
    DropStatistics { name: Ident, if_exists: bool },
    DropSecret { name: Ident, if_exists: bool },
}

/// A statement that changes the rows of a table.
#[derive(Debug)]
pub struct Change {
    pub with: Vec<Cte>,
    pub table: Path,
    pub alias: Option<Ident>,
    pub kind: ChangeKind,
    pub returning: Vec<SelectItem>,
}

impl Change {
    pub fn new(table: Path, kind: ChangeKind) -> Change {
        Change { with: Vec::new(), table, alias: None, kind, returning: Vec::new() }
    }
}

#[derive(Debug)]
pub enum ChangeKind {
    Insert(Insert),
    Update { assignments: Vec<Assignment>, from: Vec<TableRef>, filter: Option<Expr> },
    Delete { using: Vec<TableRef>, filter: Option<Expr> },
    Merge(Merge),
    CopyFrom { columns: Vec<Ident>, path: Expr, options: Vec<Argument> },
}

#[derive(Debug)]
pub struct Insert {
    pub columns: Vec<Ident>,
    pub by_name: bool,
    /// `None` for DEFAULT VALUES.
    pub source: Option<Query>,
    pub on_conflict: Option<OnConflict>,
}

#[derive(Debug)]
pub struct OnConflict {
    /// Empty for every key of the table.
    pub key: Vec<Ident>,
    pub action: ConflictAction,
}

#[derive(Debug)]
pub enum ConflictAction {
    Nothing,
    Replace,
    Update(Vec<Assignment>, Option<Expr>),
}

#[derive(Clone, Debug)]
pub struct Assignment {
    pub column: Ident,
    pub value: Expr,
}

#[derive(Debug)]
pub struct Merge {
    pub source: TableRef,
    pub condition: super::JoinCondition,
    pub clauses: Vec<MergeClause>,
}

#[derive(Debug)]
pub struct MergeClause {
    pub when: Match,
    pub condition: Option<Expr>,
    pub action: MergeAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Match {
    Both,
    SourceOnly,
    TargetOnly,
}

#[derive(Debug)]
pub enum MergeAction {
    Update(MergeValues),
    Insert(MergeValues),
    Delete,
    Nothing,
    Error(Option<Expr>),
}

#[derive(Debug)]
pub enum MergeValues {
    /// The source's columns, by name or else by position.
    Source {
        by_name: bool,
    },
    /// A value for each column of the table.
    Row(Vec<Expr>),
    Assigned(Vec<Assignment>),
}

#[derive(Debug)]
pub struct Create {
    pub name: Path,
    pub temporary: bool,
    pub if_exists: IfExists,
    pub object: Object,
}

#[derive(Debug)]
pub enum Object {
    Schema,
    Table(Vec<ColumnDefinition>, Vec<Constraint>, Placement),
    TableAs { columns: Vec<Ident>, placement: Placement, query: Query, with_data: bool },
    View { columns: Vec<Ident>, query: Stored<Query> },
    Macro(Stored<Vec<MacroDefinition>>),
    Type(TypeName),
    EnumOf(Query),
    Index { table: Path, columns: IndexColumns, unique: bool },
}

#[derive(Debug)]
pub struct IndexColumns {
    pub sorted: Vec<Ident>,
    pub stored: Vec<Ident>,
    pub placement: Placement,
}

/// Syntax with the text that the catalog keeps of it.
#[derive(Debug)]
pub struct Stored<T> {
    pub syntax: T,
    pub sql: String,
}

#[derive(Debug)]
pub struct ColumnDefinition {
    pub name: Ident,
    pub ty: TypeName,
    pub not_null: bool,
    pub default: Option<Stored<Expr>>,
}

/// A constraint on a column is kept as the table constraint that means the same.
#[derive(Debug)]
pub enum Constraint {
    Key {
        columns: Vec<Ident>,
        primary: bool,
    },
    Check(Stored<Expr>),
    /// No constraint, but it is written among them.
    Index(Option<Ident>, IndexColumns),
    ForeignKey {
        columns: Vec<Ident>,
        table: Path,
        referenced: Vec<Ident>,
        cascades: bool,
    },
}

#[derive(Debug)]
pub enum Alteration {
    RenameColumn(Ident, Ident),
    AddColumn {
        column: ColumnDefinition,
        constraints: Vec<Constraint>,
        if_missing: bool,
    },
    DropColumn {
        column: Ident,
        if_exists: bool,
    },
    SetType {
        column: Ident,
        ty: TypeName,
        using: Option<Expr>,
    },
    SetDefault(Ident, Option<Stored<Expr>>),
    SetNotNull(Ident, bool),
    /// The path starts with the column, and ends with the field.
    Field(Path, FieldChange),
    AddConstraint(Constraint),
    /// On a column, or on the table.
    Comment(Option<Ident>, Option<String>),
    PartitionBy(Vec<PartitionTerm>),
    SortBy(Vec<(Stored<Expr>, Direction)>),
}

#[derive(Debug)]
pub enum FieldChange {
    Add { ty: TypeName, if_missing: bool },
    Drop { if_exists: bool },
    Rename(Ident),
}

#[derive(Debug)]
pub struct PartitionTerm {
    pub column: Ident,
    pub transform: Transform,
}

/// One overload of a macro.
#[derive(Debug)]
pub struct MacroDefinition {
    pub parameters: Vec<MacroParameter>,
    pub body: MacroBody,
}

#[derive(Debug)]
pub struct MacroParameter {
    pub name: Ident,
    pub ty: Option<TypeName>,
    pub default: Option<Expr>,
}

#[derive(Debug)]
pub enum MacroBody {
    Scalar(Expr),
    Table(Query),
}
