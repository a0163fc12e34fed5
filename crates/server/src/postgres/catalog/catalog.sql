-- The tables and functions of pg_catalog, for the current database and temporary objects. The
-- names that Postgres does not have are steps towards those that it does.

CREATE MACRO pg_is_shown(db) AS db IN (current_database(), 'temp');
CREATE MACRO pg_schema_of(db, own) AS CASE db WHEN 'temp' THEN 'pg_temp' ELSE own END;
CREATE MACRO pg_schema_oid(name) AS
    CASE name WHEN 'pg_catalog' THEN 11 ELSE pg_oid(name) END;
CREATE MACRO pg_object_oid(kind, db, own, name) AS
    pg_oid(to_json([kind, pg_schema_of(db, own), lower(name)])::VARCHAR);
CREATE MACRO pg_name_list(names) AS
    array_to_string(list_transform(names, lambda name: quote_ident(name)), ', ');

CREATE VIEW pg_namespace AS
SELECT pg_schema_oid(nspname) AS oid, nspname, 10 AS nspowner, NULL::VARCHAR[] AS nspacl
FROM (
    SELECT schema_name FROM information_schema.schemata WHERE catalog_name = current_database()
    UNION VALUES ('pg_catalog'), ('pg_temp')
) AS names (nspname);

CREATE VIEW pg_own_columns AS
SELECT pg_object_oid('relation', database_name, schema_name, table_name) AS relation, *
FROM duckdb_columns() WHERE pg_is_shown(database_name);

CREATE VIEW pg_own_numbers AS
SELECT relation, list(column_name ORDER BY column_index) AS names FROM pg_own_columns GROUP BY ALL;

CREATE VIEW pg_own_constraints AS
SELECT
    pg_object_oid('relation', database_name, schema_name, table_name) AS relation,
    pg_schema_of(database_name, schema_name) AS nspname,
    c.*,
    pg_object_oid('relation', database_name, referenced_schema, referenced_table) AS parent
FROM duckdb_constraints() AS c WHERE pg_is_shown(database_name);

-- Each key has an index of its own name.
CREATE VIEW pg_own_indexes AS
SELECT
    pg_object_oid('index', database_name, schema_name, name) AS oid,
    pg_object_oid('relation', database_name, schema_name, table_name) AS relation,
    pg_schema_of(database_name, schema_name) AS nspname,
    *
FROM (
    SELECT database_name, schema_name, table_name, constraint_name, constraint_column_names,
        true, constraint_type = 'PRIMARY KEY'
    FROM duckdb_constraints() WHERE constraint_type IN ('PRIMARY KEY', 'UNIQUE')
    UNION ALL
    SELECT database_name, schema_name, table_name, index_name, column_names, is_unique, false
    FROM duckdb_indexes()
) AS indexes (database_name, schema_name, table_name, name, column_names, is_unique, is_primary)
WHERE pg_is_shown(database_name);

CREATE VIEW pg_own_relations AS
SELECT
    pg_object_oid('relation', table_catalog, table_schema, table_name) AS oid,
    pg_schema_of(table_catalog, table_schema) AS nspname,
    table_name AS relname,
    CASE table_type WHEN 'VIEW' THEN 'v' ELSE 'r' END AS relkind,
    table_comment
FROM information_schema.tables WHERE pg_is_shown(table_catalog)
UNION ALL
SELECT oid, nspname, name, 'i', NULL FROM pg_own_indexes;

CREATE VIEW pg_class AS
SELECT
    oid, relname, pg_schema_oid(nspname) AS relnamespace, relkind,
    CASE nspname WHEN 'pg_temp' THEN 't' ELSE 'p' END AS relpersistence,
    CASE relkind WHEN 'r' THEN 2 WHEN 'i' THEN 403 ELSE 0 END AS relam,
    oid IN (SELECT relation FROM pg_own_indexes) AS relhasindex,
    (SELECT count(*) FROM pg_own_constraints WHERE relation = r.oid AND constraint_type = 'CHECK')
        AS relchecks,
    -- Postgres keeps foreign keys with triggers, so psql looks for them only where there are some.
    oid IN (SELECT unnest([relation, parent]) FROM pg_own_constraints WHERE referenced_table IS NOT NULL)
        AS relhastriggers,
    10 AS relowner, 0 AS reltype, 0 AS reloftype, 0 AS reltablespace, 0 AS reltoastrelid,
    0 AS relpages, -1::FLOAT AS reltuples, 'd' AS relreplident, false AS relhasrules,
    false AS relhassubclass, false AS relrowsecurity, false AS relforcerowsecurity,
    false AS relispartition, false AS relisshared, true AS relispopulated,
    NULL::VARCHAR AS relpartbound, NULL::VARCHAR[] AS relacl, NULL::VARCHAR[] AS reloptions
FROM pg_own_relations AS r;

CREATE VIEW pg_type AS
SELECT
    *, 11 AS typnamespace, 10 AS typowner, 'b' AS typtype, ',' AS typdelim, 0 AS typrelid,
    0 AS typbasetype, -1 AS typtypmod, 0 AS typndims, 0 AS typcollation, false AS typnotnull,
    true AS typisdefined, 'p' AS typstorage, NULL::VARCHAR AS typdefault
FROM (
    SELECT oid::BIGINT, name, size, category, 0, array_oid, name || 'in' FROM pg_base_types
    UNION ALL
    SELECT array_oid, '_' || name, -1, 'A', oid, 0, 'array_in' FROM pg_base_types
) AS types (oid, typname, typlen, typcategory, typelem, typarray, typinput);

CREATE VIEW pg_attribute AS
SELECT
    relation AS attrelid, column_name AS attname, column_index::SMALLINT AS attnum,
    pg_type_oid(data_type) AS atttypid, pg_type_modifier(data_type) AS atttypmod,
    typlen AS attlen, NOT is_nullable AS attnotnull, column_default IS NOT NULL AS atthasdef,
    (typelem <> 0)::INTEGER AS attndims, false AS attisdropped, true AS attislocal,
    0 AS attinhcount, 0 AS attcollation, -1 AS attstattarget, 'p' AS attstorage,
    '' AS attcompression, '' AS attidentity, '' AS attgenerated, NULL::VARCHAR[] AS attacl,
    NULL::VARCHAR[] AS attoptions, NULL::VARCHAR[] AS attfdwoptions
FROM (
    SELECT relation, column_name, column_index, data_type, is_nullable, column_default
    FROM pg_own_columns
    UNION ALL
    SELECT oid, column_name, list_position(column_names, column_name), data_type, true, NULL
    FROM pg_own_indexes JOIN pg_own_columns USING (relation)
    WHERE list_contains(column_names, column_name)
) JOIN pg_type ON pg_type.oid = pg_type_oid(data_type);

CREATE VIEW pg_attrdef AS
SELECT relation AS adrelid, column_index::SMALLINT AS adnum, column_default AS adbin
FROM pg_own_columns WHERE column_default IS NOT NULL;

CREATE VIEW pg_index AS
SELECT
    oid AS indexrelid, relation AS indrelid, is_unique AS indisunique, is_primary AS indisprimary,
    list_transform(column_names, lambda name: list_position(names, name)::SMALLINT) AS indkey,
    len(column_names)::SMALLINT AS indnatts, len(column_names)::SMALLINT AS indnkeyatts,
    list_transform(column_names, lambda name: 0::BIGINT) AS indclass,
    list_transform(column_names, lambda name: 0::BIGINT) AS indcollation,
    rtrim(repeat('0 ', len(column_names))) AS indoption,
    true AS indisvalid, true AS indisready, true AS indislive, true AS indimmediate,
    false AS indisclustered, false AS indisreplident, false AS indisexclusion,
    false AS indnullsnotdistinct, NULL::VARCHAR AS indexprs, NULL::VARCHAR AS indpred
FROM pg_own_indexes JOIN pg_own_numbers USING (relation);

CREATE VIEW pg_constraint AS
SELECT
    pg_object_oid('constraint', database_name, schema_name, constraint_name) AS oid,
    constraint_name AS conname, pg_schema_oid(nspname) AS connamespace,
    lower(left(constraint_type, 1)) AS contype, c.relation AS conrelid,
    CASE contype WHEN 'f' THEN parent ELSE 0 END AS confrelid,
    CASE contype
        WHEN 'c' THEN 0
        WHEN 'f' THEN pg_object_oid('index', database_name, referenced_schema, referenced_constraint)
        ELSE pg_object_oid('index', database_name, schema_name, constraint_name)
    END AS conindid,
    list_transform(constraint_column_names, lambda name: list_position(own.names, name)::SMALLINT)
        AS conkey,
    list_transform(referenced_column_names, lambda name: list_position(theirs.names, name)::SMALLINT)
        AS confkey,
    'a' AS confupdtype, CASE WHEN cascades THEN 'c' ELSE 'a' END AS confdeltype,
    's' AS confmatchtype, 0 AS contypid, 0 AS conparentid, false AS condeferrable,
    false AS condeferred, true AS convalidated, true AS conislocal, false AS connoinherit,
    expression AS conbin,
    constraint_type || ' (' || coalesce(expression, pg_name_list(constraint_column_names)) || ')'
    || CASE contype WHEN 'f' THEN
        ' REFERENCES ' || pg_shown_name(pg_schema_of(database_name, referenced_schema), referenced_table)
        || '(' || pg_name_list(referenced_column_names) || ')'
        || CASE WHEN cascades THEN ' ON DELETE CASCADE' ELSE '' END
    ELSE '' END AS definition
FROM pg_own_constraints AS c
JOIN pg_own_numbers AS own USING (relation)
LEFT JOIN pg_own_numbers AS theirs ON theirs.relation = c.parent;

CREATE VIEW pg_description AS
FROM (
    SELECT oid, 1259, 0, table_comment FROM pg_own_relations
    UNION ALL
    SELECT relation, 1259, column_index, comment FROM pg_own_columns
) AS comments (objoid, classoid, objsubid, description)
WHERE description IS NOT NULL;

CREATE VIEW pg_tables AS
SELECT
    nspname AS schemaname, relname AS tablename, current_user() AS tableowner,
    NULL::VARCHAR AS tablespace, oid IN (SELECT relation FROM pg_own_indexes) AS hasindexes
FROM pg_own_relations WHERE relkind = 'r';

CREATE VIEW pg_views AS
SELECT
    pg_schema_of(database_name, schema_name) AS schemaname, view_name AS viewname,
    current_user() AS viewowner, sql AS definition,
    pg_object_oid('relation', database_name, schema_name, view_name) AS oid
FROM duckdb_views() WHERE pg_is_shown(database_name);

CREATE VIEW pg_indexes AS
SELECT
    nspname AS schemaname, table_name AS tablename, name AS indexname, NULL::VARCHAR AS tablespace,
    'CREATE ' || CASE WHEN is_unique THEN 'UNIQUE ' ELSE '' END || 'INDEX ' || quote_ident(name)
    || ' ON ' || quote_ident(nspname) || '.' || quote_ident(table_name)
    || ' USING btree (' || pg_name_list(column_names) || ')' AS indexdef,
    oid, column_names
FROM pg_own_indexes;

CREATE VIEW pg_database AS
SELECT
    1 AS oid, current_database() AS datname, 10 AS datdba, 6 AS encoding, 'c' AS datlocprovider,
    'C' AS datcollate, 'C' AS datctype, NULL::VARCHAR AS daticulocale, false AS datistemplate,
    true AS datallowconn, -1 AS datconnlimit, 0 AS dattablespace, NULL::VARCHAR[] AS datacl;

CREATE VIEW pg_roles AS
SELECT
    10 AS oid, current_user() AS rolname, false AS rolsuper, true AS rolinherit,
    false AS rolcreaterole, false AS rolcreatedb, true AS rolcanlogin, false AS rolreplication,
    false AS rolbypassrls, -1 AS rolconnlimit, NULL::TIMESTAMPTZ AS rolvaliduntil;

CREATE VIEW pg_am AS FROM (VALUES (2, 'heap', 't'), (403, 'btree', 'i')) AS am (oid, amname, amtype);

CREATE VIEW pg_settings AS
SELECT name, value AS setting, description AS short_desc FROM thalweg_settings()
WHERE name <> 'timezone'
UNION ALL
SELECT name, CASE name WHEN 'search_path' THEN current_schema() ELSE value END, NULL
FROM pg_own_variables;

-- What the engine has none of.

CREATE VIEW pg_auth_members AS SELECT 0 AS roleid, 0 AS member LIMIT 0;
CREATE VIEW pg_collation AS SELECT 0 AS oid, '' AS collname, 0 AS collnamespace LIMIT 0;
CREATE VIEW pg_enum AS SELECT 0 AS oid, 0 AS enumtypid, 0 AS enumsortorder, '' AS enumlabel LIMIT 0;
CREATE VIEW pg_extension AS SELECT 0 AS oid, '' AS extname, '' AS extversion, 0 AS extnamespace LIMIT 0;
CREATE VIEW pg_inherits AS
SELECT 0 AS inhrelid, 0 AS inhparent, 0 AS inhseqno, false AS inhdetachpending LIMIT 0;
CREATE VIEW pg_matviews AS SELECT '' AS schemaname, '' AS matviewname, '' AS definition LIMIT 0;
CREATE VIEW pg_opclass AS SELECT 0 AS oid, '' AS opcname, true AS opcdefault LIMIT 0;
CREATE VIEW pg_policy AS
SELECT 0 AS polrelid, '' AS polname, '' AS polcmd, true AS polpermissive, [0] AS polroles,
    '' AS polqual, '' AS polwithcheck LIMIT 0;
CREATE VIEW pg_proc AS
SELECT 0 AS oid, '' AS proname, 0 AS pronamespace, '' AS prokind, 0 AS prorettype LIMIT 0;
CREATE VIEW pg_publication AS SELECT 0 AS oid, '' AS pubname, false AS puballtables LIMIT 0;
CREATE VIEW pg_publication_namespace AS SELECT 0 AS pnpubid, 0 AS pnnspid LIMIT 0;
CREATE VIEW pg_publication_rel AS
SELECT 0 AS prpubid, 0 AS prrelid, '' AS prqual, [0] AS prattrs LIMIT 0;
CREATE VIEW pg_range AS SELECT 0 AS rngtypid, 0 AS rngsubtype, 0 AS rngmultitypid LIMIT 0;
CREATE VIEW pg_rewrite AS SELECT 0 AS oid, '' AS rulename, 0 AS ev_class, '' AS ev_enabled LIMIT 0;
CREATE VIEW pg_sequence AS
SELECT 0 AS seqrelid, 0 AS seqtypid, 0 AS seqstart, 0 AS seqincrement, 0 AS seqmax, 0 AS seqmin,
    0 AS seqcache, false AS seqcycle LIMIT 0;
CREATE VIEW pg_statistic_ext AS
SELECT 0 AS oid, 0 AS stxrelid, '' AS stxname, 0 AS stxnamespace, [''] AS stxkind,
    0 AS stxstattarget LIMIT 0;
CREATE VIEW pg_tablespace AS SELECT 0 AS oid, '' AS spcname LIMIT 0;
CREATE VIEW pg_trigger AS
SELECT 0 AS oid, 0 AS tgrelid, 0 AS tgparentid, '' AS tgname, '' AS tgenabled,
    false AS tgisinternal, 0 AS tgconstraint LIMIT 0;

-- A macro's argument is put in its place as it is written, so the columns of a subquery here have
-- names that no argument has.

CREATE MACRO pg_is_on_path(name) AS name IN (current_schema(), 'main', 'pg_temp');
CREATE MACRO pg_shown_name(own, name) AS
    CASE WHEN pg_is_on_path(own) THEN '' ELSE quote_ident(own) || '.' END || quote_ident(name);
CREATE VIEW pg_names AS
SELECT oid AS _oid, nspname AS _schema, relname AS _name FROM pg_own_relations;

CREATE MACRO pg_table_is_visible(id) AS
    id IN (SELECT _oid FROM pg_names WHERE pg_is_on_path(_schema));
CREATE MACRO pg_regclass_name(id) AS
    (SELECT pg_shown_name(_schema, _name) FROM pg_names WHERE _oid = id);
CREATE MACRO to_regclass(name) AS
    CASE replace(name, 'pg_catalog.', '') WHEN 'pg_class' THEN 1259 ELSE (
        SELECT min(_oid) FROM pg_names
        WHERE lower(replace(name, '"', '')) IN (
            _oid::VARCHAR, lower(_schema || '.' || _name),
            CASE WHEN pg_is_on_path(_schema) THEN lower(_name) END)
    ) END;
CREATE MACRO pg_regtype_name(id) AS format_type(id, NULL);
CREATE MACRO to_regtype(name) AS
    (SELECT _oid FROM (SELECT oid, typname FROM pg_type) AS _types (_oid, _name)
     WHERE lower(name) IN (_name, format_type(_oid, NULL)));
CREATE MACRO pg_regnamespace_name(id) AS
    (SELECT _name FROM pg_namespace AS _schemas (_oid, _name, _owner, _acl) WHERE _oid = id);
CREATE MACRO to_regnamespace(name) AS
    (SELECT _oid FROM pg_namespace AS _schemas (_oid, _name, _owner, _acl) WHERE _name = name);
CREATE MACRO to_regproc(name) AS replace(name, 'pg_catalog.', '');
CREATE MACRO pg_regproc_name(name) AS name;

CREATE MACRO pg_get_constraintdef(id, pretty := true) AS
    (SELECT _text FROM (SELECT oid, definition FROM pg_constraint) AS _all (_oid, _text) WHERE _oid = id);
CREATE MACRO pg_get_indexdef(id, place := 0, pretty := true) AS
    (SELECT CASE WHEN place = 0 THEN _text ELSE quote_ident(_names[place]) END
     FROM (SELECT oid, indexdef, column_names FROM pg_indexes) AS _all (_oid, _text, _names)
     WHERE _oid = id);
CREATE MACRO pg_get_viewdef(id, pretty := true) AS
    (SELECT _text FROM (SELECT oid, definition FROM pg_views) AS _all (_oid, _text) WHERE _oid = id);
CREATE MACRO col_description(id, place) AS
    (SELECT _text FROM pg_description AS _all (_oid, _class, _place, _text)
     WHERE _oid = id AND _place = place);
CREATE MACRO obj_description(id, kind := '') AS col_description(id, 0);
CREATE MACRO shobj_description(id, kind) AS NULL::VARCHAR;

CREATE MACRO pg_setting(name) AS
    (SELECT _value FROM pg_settings AS _all (_name, _value, _text) WHERE lower(_name) = lower(name));
CREATE MACRO pg_get_expr(text, id, pretty := true) AS text;
CREATE MACRO pg_get_userbyid(id) AS current_user();
CREATE MACRO pg_encoding_to_char(id) AS 'UTF8';
CREATE MACRO pg_get_serial_sequence(relation, name) AS NULL::VARCHAR;
CREATE MACRO pg_get_statisticsobjdef_columns(id) AS NULL::VARCHAR;
CREATE MACRO pg_get_triggerdef(id, pretty := true) AS NULL::VARCHAR;
CREATE MACRO pg_get_ruledef(id, pretty := true) AS NULL::VARCHAR;
CREATE MACRO pg_get_function_result(id) AS NULL::VARCHAR;
CREATE MACRO pg_get_function_arguments(id) AS NULL::VARCHAR;
CREATE MACRO pg_table_size(id) AS NULL::BIGINT;
CREATE MACRO pg_size_pretty(bytes) AS bytes::VARCHAR || ' bytes';
CREATE MACRO pg_relation_is_publishable(id) AS false;
CREATE MACRO pg_is_in_recovery() AS false;
CREATE MACRO pg_type_is_visible(id) AS true;
CREATE MACRO pg_function_is_visible(id) AS true;
CREATE MACRO pg_collation_is_visible(id) AS true;
CREATE MACRO has_table_privilege(a, b, c := NULL) AS true;
CREATE MACRO has_schema_privilege(a, b, c := NULL) AS true;
CREATE MACRO has_database_privilege(a, b, c := NULL) AS true;
CREATE MACRO current_schemas(with_implicit) AS
    CASE WHEN with_implicit THEN ['pg_catalog', current_schema()] ELSE [current_schema()] END;
CREATE MACRO array_upper(elements, dimension) AS len(elements);
CREATE MACRO _pg_expandarray(elements) AS
    unnest(list_transform(elements, lambda _x, _n: {'x': _x, 'n': _n}));
