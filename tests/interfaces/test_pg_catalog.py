import os
import subprocess
from pathlib import Path

import pytest
import sqlalchemy

SCHEMA = """
    CREATE TABLE river (id INTEGER PRIMARY KEY, "Name" VARCHAR NOT NULL UNIQUE,
        km DECIMAL(7, 1) DEFAULT 0 CHECK (km >= 0));
    CREATE TABLE gauge (river INTEGER REFERENCES river (id) ON DELETE CASCADE,
        seen TIMESTAMPTZ, levels DOUBLE[]);
    CREATE INDEX by_time ON gauge (seen, river);
    CREATE VIEW long AS SELECT id FROM river WHERE km > 1000;
    CREATE SCHEMA other;
    CREATE TABLE other.hidden (a BOOLEAN);
    COMMENT ON TABLE river IS 'Waters';
    COMMENT ON COLUMN river.km IS 'Length'
"""


def squeezed(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip("-+ ")]


def test_psql_lists_and_describes(server):
    server.psql(SCHEMA)
    assert squeezed(server.psql("\\dt"))[2:] == [
        "main | gauge | table | anyone",
        "main | river | table | anyone",
        "(2 rows)",
    ]
    assert squeezed(server.psql("\\d river")) == [
        'Table "main.river"',
        "Column | Type | Collation | Nullable | Default",
        "id | integer | | not null |",
        "Name | text | | not null |",
        "km | numeric(7,1) | | | 0",
        "Indexes:",
        '"river_id_pkey" PRIMARY KEY, btree (id)',
        '"river_Name_key" UNIQUE CONSTRAINT, btree ("Name")',
        "Check constraints:",
        '"river_check_1" CHECK (km >= 0)',
        "Referenced by:",
        'TABLE "gauge" CONSTRAINT "gauge_river_fkey" FOREIGN KEY (river) '
        "REFERENCES river(id) ON DELETE CASCADE",
    ]
    for command, expected in [
        ("\\d gauge", '"by_time" btree (seen, river)'),
        ("\\d+ long", "km > 1000"),
        ("\\d other.*", "a | boolean"),
        ("\\dt+", "Waters"),
        ("\\d", "long | view"),
        ("\\di", "by_time"),
        ("\\dn", "other"),
        ("\\l", "memory"),
    ]:
        assert expected in "\n".join(squeezed(server.psql(command))), command


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_sqlalchemy_reflects_and_queries(server, driver):
    server.psql(SCHEMA)
    engine = sqlalchemy.create_engine(server.dsn.replace("postgresql", f"postgresql+{driver}"))
    inspector = sqlalchemy.inspect(engine)
    assert inspector.get_schema_names() == ["main", "other"]
    assert inspector.get_view_names() == ["long"]
    assert inspector.has_table("hidden", "other") and not inspector.has_table("hidden")

    metadata = sqlalchemy.MetaData()
    metadata.reflect(engine)
    assert sorted(metadata.tables) == ["gauge", "river"]
    river, gauge = metadata.tables["river"], metadata.tables["gauge"]
    assert [
        (it.name, str(it.type), it.nullable, it.primary_key, it.comment) for it in river.columns
    ] == [
        ("id", "INTEGER", False, True, None),
        ("Name", "TEXT", False, False, None),
        ("km", "NUMERIC(7, 1)", True, False, "Length"),
    ]
    assert [(it.column, it.ondelete) for it in gauge.foreign_keys] == [(river.c.id, "CASCADE")]
    assert [(it.name, it.columns.keys()) for it in gauge.indexes] == [
        ("by_time", ["seen", "river"])
    ]
    assert sorted(it.name for it in river.constraints) == [
        "river_Name_key",
        "river_check_1",
        "river_id_pkey",
    ]
    assert river.comment == "Waters"

    with engine.begin() as connection:
        connection.execute(river.insert(), [{"id": 1, "Name": "Rhine"}, {"id": 2, "Name": "Aare"}])
        query = sqlalchemy.select(river.c.Name).where(river.c.id > 1).limit(5)
        assert connection.execute(query).all() == [("Aare",)]
    engine.dispose()


def test_a_lake_and_a_transactions_own_tables_are_listed(serve):
    with serve("shop.lake").connect(autocommit=False) as con:
        con.execute("CREATE TABLE fresh (a INTEGER); CREATE TEMP TABLE brief (a INTEGER)")
        query = "SELECT schemaname, tablename FROM pg_catalog.pg_tables ORDER BY 1"
        assert con.execute(query).fetchall() == [("main", "fresh"), ("pg_temp", "brief")]
        query = "SELECT attname FROM pg_attribute WHERE attrelid = 'main.fresh'::regclass"
        assert con.execute(query).fetchall() == [("a",)]


@pytest.mark.jdbc
def test_jdbc_reads_metadata_and_rows(server):
    server.psql(SCHEMA)
    url, program = (
        f"jdbc:postgresql://127.0.0.1:{server.port}/any",
        Path(__file__).with_name("Jdbc.java"),
    )
    command = [
        "java",
        "-Duser.timezone=Europe/Zurich",
        "-cp",
        os.environ["JDBC_DRIVER"],
        program,
        url,
        server.token,
    ]
    assert subprocess.check_output(command, text=True).splitlines() == [
        "other",
        *("gauge TABLE", "river TABLE", "long VIEW"),
        *("id int4 NO null", "Name text NO null", "km numeric YES Length"),
        "id 1",
        "river river id",
        *("by_time seen A", "by_time river A"),
        "true 4",
        "10",
        "[1:1.5:2020-01-02 2:2.5:2020-01-03 3:3.5:2020-01-04]",
    ]
