//! Which words cannot serve as names. All are in upper case.

/// Never a name unless quoted, after a dot or after AS.
#[rustfmt::skip]
pub fn is_reserved(word: &str) -> bool {
    matches!(word,
        "ALL" | "ANALYSE" | "ANALYZE" | "AND" | "ANY" | "ARRAY" | "AS" | "ASC" | "ASYMMETRIC"
        | "BOTH" | "CASE" | "CAST" | "CHECK" | "COLLATE" | "COLUMN" | "CONSTRAINT" | "CREATE"
        | "DEFAULT" | "DEFERRABLE" | "DESC" | "DESCRIBE" | "DISTINCT" | "DO" | "ELSE" | "END"
        | "EXCEPT" | "FALSE" | "FETCH" | "FOR" | "FOREIGN" | "FROM" | "GROUP" | "HAVING" | "IN"
        | "INITIALLY" | "INTERSECT" | "INTO" | "LAMBDA" | "LATERAL" | "LEADING" | "LIMIT" | "NOT"
        | "NULL" | "OFFSET" | "ON" | "ONLY" | "OR" | "ORDER" | "PIVOT" | "PIVOT_LONGER"
        | "PIVOT_WIDER" | "PLACING" | "PRIMARY" | "QUALIFY" | "REFERENCES" | "RETURNING" | "SELECT"
        | "SHOW" | "SOME" | "SUMMARIZE" | "SYMMETRIC" | "TABLE" | "THEN" | "TO" | "TRAILING"
        | "TRUE" | "UNION" | "UNIQUE" | "UNPIVOT" | "USING" | "VARIADIC" | "WHEN" | "WHERE"
        | "WINDOW" | "WITH"
    )
}

/// May name a function or a type, but no column or table.
#[rustfmt::skip]
pub fn is_function_only(word: &str) -> bool {
    matches!(word,
        "ANTI" | "ASOF" | "AT" | "BY" | "CROSS" | "FULL" | "GLOB" | "ILIKE" | "INNER" | "IS"
        | "ISNULL" | "JOIN" | "LEFT" | "LIKE" | "NATURAL" | "NOTNULL" | "OUTER" | "OVERLAPS"
        | "POSITIONAL" | "RIGHT" | "SEMI" | "SIMILAR" | "TABLESAMPLE" | "UNPACK"
    )
}

/// A name that could continue the expression before it, and so needs AS to be its alias.
#[rustfmt::skip]
pub fn needs_as(word: &str) -> bool {
    super::literal::interval_unit(word).is_some() || matches!(word,
        "ESCAPE" | "EXCLUDE" | "FILTER" | "IGNORE" | "OVER" | "PRECISION" | "RENAME" | "REPLACE"
        | "RESPECT" | "VARYING" | "WITHIN" | "WITHOUT"
    )
}

/// Legal names that DuckDB nevertheless quotes in the name of a result column.
#[rustfmt::skip]
fn is_unreserved(word: &str) -> bool {
    matches!(word,
        "ABORT" | "ABSOLUTE" | "ACCESS" | "ACTION" | "ADD" | "ADMIN" | "AFTER" | "AGGREGATE"
        | "ALSO" | "ALTER" | "ALWAYS" | "APPROX" | "ASSERTION" | "ASSIGNMENT" | "ATTACH"
        | "ATTRIBUTE" | "AUTHORIZATION" | "BACKWARD" | "BEFORE" | "BEGIN" | "BETWEEN" | "BIGINT"
        | "BINARY" | "BIT" | "BOOLEAN" | "CACHE" | "CALL" | "CALLED" | "CASCADE" | "CASCADED"
        | "CATALOG" | "CHAIN" | "CHAR" | "CHARACTER" | "CHARACTERISTICS" | "CHECKPOINT" | "CLASS"
        | "CLOSE" | "CLUSTER" | "COALESCE" | "COLLATION" | "COLUMNS" | "COMMENT" | "COMMENTS"
        | "COMMIT" | "COMMITTED" | "COMPRESSION" | "CONCURRENTLY" | "CONFIGURATION" | "CONFLICT"
        | "CONNECT" | "CONNECTION" | "CONSTRAINTS" | "CONTENT" | "CONTINUE" | "CONVERSION" | "COPY"
        | "COST" | "CSV" | "CUBE" | "CURRENT" | "CURSOR" | "CYCLE" | "DATA" | "DATABASE"
        | "DEALLOCATE" | "DEC" | "DECIMAL" | "DECLARE" | "DEFAULTS" | "DEFERRED" | "DEFINER"
        | "DELETE" | "DELIMITER" | "DELIMITERS" | "DEPENDS" | "DESTROY" | "DETACH" | "DICTIONARY"
        | "DISABLE" | "DISCARD" | "DISCONNECT" | "DISTANCE" | "DOCUMENT" | "DOMAIN" | "DOUBLE"
        | "DROP" | "EACH" | "ENABLE" | "ENCODING" | "ENCRYPTED" | "ENUM" | "ERROR" | "EVENT"
        | "EXACT" | "EXCLUDING" | "EXCLUSIVE" | "EXECUTE" | "EXISTS" | "EXPLAIN" | "EXPORT"
        | "EXPORT_STATE" | "EXTENSION" | "EXTENSIONS" | "EXTERNAL" | "EXTRACT" | "FAMILY" | "FIRST"
        | "FLOAT" | "FOLLOWING" | "FORCE" | "FORWARD" | "FREEZE" | "FUNCTION" | "FUNCTIONS"
        | "GENERATED" | "GLOBAL" | "GRANT" | "GRANTED" | "GROUPING" | "GROUPING_ID" | "GROUPS"
        | "HANDLER" | "HEADER" | "HOLD" | "IDENTITY" | "IF" | "IMMEDIATE" | "IMMUTABLE" | "IMPLICIT"
        | "IMPORT" | "INCLUDE" | "INCLUDING" | "INCREMENT" | "INDEX" | "INDEXES" | "INHERIT"
        | "INHERITS" | "INLINE" | "INOUT" | "INPUT" | "INSENSITIVE" | "INSERT" | "INSTALL"
        | "INSTEAD" | "INT" | "INTEGER" | "INTERVAL" | "INVOKER" | "ISOLATION" | "JSON" | "KEY"
        | "LABEL" | "LANGUAGE" | "LARGE" | "LAST" | "LEAKPROOF" | "LEVEL" | "LISTEN" | "LOAD"
        | "LOCAL" | "LOCATION" | "LOCK" | "LOCKED" | "LOGGED" | "MACRO" | "MAP" | "MAPPING"
        | "MATCH" | "MATCHED" | "MATERIALIZED" | "MAXVALUE" | "MERGE" | "METHOD" | "MINVALUE"
        | "MODE" | "MOVE" | "NAME" | "NAMES" | "NATIONAL" | "NCHAR" | "NEAREST" | "NEW" | "NEXT"
        | "NO" | "NONE" | "NOTHING" | "NOTIFY" | "NOWAIT" | "NULLIF" | "NULLS" | "NUMERIC"
        | "OBJECT" | "OF" | "OFF" | "OIDS" | "OLD" | "OPERATOR" | "OPTION" | "OPTIONS"
        | "ORDINALITY" | "OTHERS" | "OUT" | "OVERLAY" | "OVERRIDING" | "OWNED" | "OWNER"
        | "PARALLEL" | "PARSER" | "PARTIAL" | "PARTITION" | "PARTITIONED" | "PASSING" | "PASSWORD"
        | "PERCENT" | "PERSISTENT" | "PLANS" | "POLICY" | "POSITION" | "PRAGMA" | "PRECEDING"
        | "PREPARE" | "PREPARED" | "PRESERVE" | "PRIOR" | "PRIVILEGES" | "PROCEDURAL" | "PROCEDURE"
        | "PROGRAM" | "PUBLICATION" | "QUOTE" | "RANGE" | "READ" | "REAL" | "REASSIGN" | "RECHECK"
        | "RECURSIVE" | "REF" | "REFERENCING" | "REFRESH" | "REGISTER" | "REINDEX" | "RELATIVE"
        | "RELEASE" | "REPEATABLE" | "REPLICA" | "RESET" | "RESOURCE" | "RESOURCES" | "RESTART"
        | "RESTRICT" | "RETURNS" | "REVOKE" | "ROLE" | "ROLLBACK" | "ROLLUP" | "ROW" | "ROWS"
        | "RULE" | "SAMPLE" | "SAVEPOINT" | "SCHEMA" | "SCHEMAS" | "SCOPE" | "SCROLL" | "SEARCH"
        | "SECRET" | "SECURE" | "SECURITY" | "SEQUENCE" | "SEQUENCES" | "SERIALIZABLE" | "SERVER"
        | "SESSION" | "SET" | "SETOF" | "SETS" | "SHARE" | "SIMILARITY" | "SIMPLE" | "SKIP"
        | "SMALLINT" | "SNAPSHOT" | "SORTED" | "SOURCE" | "SQL" | "STABLE" | "STANDALONE" | "START"
        | "STATEMENT" | "STATISTICS" | "STDIN" | "STDOUT" | "STORAGE" | "STORED" | "STRICT"
        | "STRIP" | "STRUCT" | "SUBSCRIPTION" | "SUBSTRING" | "SYSID" | "SYSTEM" | "TABLES"
        | "TABLESPACE" | "TARGET" | "TEMP" | "TEMPLATE" | "TEMPORARY" | "TEXT" | "TIES" | "TIME"
        | "TIMESTAMP" | "TRANSACTION" | "TRANSFORM" | "TREAT" | "TRIGGER" | "TRIM" | "TRUNCATE"
        | "TRUSTED" | "TRY_CAST" | "TUPLE" | "TYPE" | "TYPES" | "UNBOUNDED" | "UNCOMMITTED"
        | "UNENCRYPTED" | "UNKNOWN" | "UNLISTEN" | "UNLOGGED" | "UNTIL" | "UPDATE" | "USE" | "USER"
        | "VACUUM" | "VALID" | "VALIDATE" | "VALIDATOR" | "VALUE" | "VALUES" | "VARCHAR"
        | "VARIABLE" | "VERBOSE" | "VERSION" | "VIEW" | "VIEWS" | "VIRTUAL" | "VOLATILE"
        | "WHITESPACE" | "WORK" | "WRAPPER" | "WRITE" | "XML" | "XMLATTRIBUTES" | "XMLCONCAT"
        | "XMLELEMENT" | "XMLEXISTS" | "XMLFOREST" | "XMLNAMESPACES" | "XMLPARSE" | "XMLPI"
        | "XMLROOT" | "XMLSERIALIZE" | "XMLTABLE" | "YES" | "ZONE"
    )
}

/// Whether a word, in any case, is printed in quotes when it is a name.
pub fn is_keyword(word: &str) -> bool {
    let word = word.to_ascii_uppercase();
    is_reserved(&word) || is_function_only(&word) || needs_as(&word) || is_unreserved(&word)
}

/// Whether a word, in any case, can never be a column's or a table's name without quotes.
pub fn is_reserved_word(word: &str) -> bool {
    let word = word.to_ascii_uppercase();
    is_reserved(&word) || is_function_only(&word)
}
