"""The same tables as other tools write them."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import duckdb
import polars
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .dataset import Dataset, made_once
from .sql import literal

Rewrite = Callable[[Path, Path], None]

MANY_ROW_GROUPS = 300
NULL_SHARE = 0.03


@dataclass(frozen=True)
class Layout:
    name: str
    rewrite: Rewrite
    keeps_rows: bool = True

    def of(self, original: Dataset) -> Dataset:
        def write(folder: Path) -> None:
            folder.mkdir()
            for file in original.tables().values():
                self.rewrite(file, folder / file.name)

        folder = made_once(original.folder / "layouts" / self.name, write)
        return Dataset(folder, original if self.keeps_rows else None)


def by_duckdb(options: str, source: Path, target: Path) -> None:
    with duckdb.connect() as database:
        database.execute(f"COPY (FROM {literal(source)}) TO {literal(target)} ({options})")


def by_polars(codec: Literal["zstd", "lz4"], source: Path, target: Path) -> None:
    polars.read_parquet(source).write_parquet(target, compression=codec)


def by_pyarrow(source: Path, target: Path, row_groups: int = 4, **options: object) -> None:
    write_with_pyarrow(pq.read_table(source), target, row_groups, **options)


def with_nulls(source: Path, target: Path, **options: object) -> None:
    table = pq.read_table(source)

    def holed(name: str) -> pa.Array:
        seed = random.Random(name).getrandbits(32)
        is_hole = pc.less(pc.random(table.num_rows, initializer=seed), NULL_SHARE)
        is_view = pa.types.is_string_view(table[name].type)
        return pc.if_else(is_hole, None, table[name].cast(pa.string()) if is_view else table[name])

    holed_table = pa.table({name: holed(name) for name in table.column_names})
    write_with_pyarrow(holed_table, target, 4, **options)


def write_with_pyarrow(table: pa.Table, target: Path, row_groups: int, **options: object) -> None:
    rows_per_group = max(-(-table.num_rows // row_groups), 1)
    pq.write_table(table, target, row_group_size=rows_per_group, **options)


LAYOUTS = [
    Layout("duckdb-snappy", partial(by_duckdb, "COMPRESSION snappy")),
    Layout("duckdb-zstd-v2", partial(by_duckdb, "COMPRESSION zstd, PARQUET_VERSION v2")),
    Layout("polars-zstd", partial(by_polars, "zstd")),
    Layout("polars-lz4", partial(by_polars, "lz4")),
    Layout("pyarrow-gzip", partial(by_pyarrow, compression="gzip", compression_level=1)),
    Layout("pyarrow-lz4-v2", partial(by_pyarrow, compression="lz4", data_page_version="2.0")),
    Layout("pyarrow-plain", partial(by_pyarrow, compression="none", use_dictionary=False)),
    Layout(
        "pyarrow-dictionary-fallback",
        partial(by_pyarrow, dictionary_pagesize_limit=2048, data_page_size=4096),
    ),
    Layout("pyarrow-one-row-group", partial(by_pyarrow, row_groups=1, write_page_index=True)),
    Layout("pyarrow-many-row-groups", partial(by_pyarrow, row_groups=MANY_ROW_GROUPS)),
    Layout("pyarrow-nulls", with_nulls, keeps_rows=False),
    Layout(
        "pyarrow-nulls-zstd-v2",
        partial(with_nulls, compression="zstd", data_page_version="2.0", write_page_index=True),
        keeps_rows=False,
    ),
]
