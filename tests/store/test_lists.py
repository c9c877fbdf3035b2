import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.encode.corpus import SCHEMA as IDS
from wordvec_tasks.stages.preprocess.tokenize import TOKENS
from wordvec_tasks.store.lists import Lists, read_lists, write_lists


def table_of(rows, schema):
    return pa.table([np.arange(len(rows)) // 2, pa.array(rows, schema.types[1])], schema=schema)


def written(folder, groups, schema):
    """The file's path, once pyarrow has found in it just what it would have written itself."""
    tables = [table_of(rows, schema) for rows in groups]
    whole = pa.concat_tables([schema.empty_table(), *tables])
    write_lists(folder / "ours", schema, map(Lists.of, tables))
    pq.write_table(whole, folder / "theirs")
    with pq.ParquetFile(folder / "ours", page_checksum_verification=True) as file:
        assert file.schema.equals(pq.read_metadata(folder / "theirs").schema)
        assert file.schema_arrow == schema
        assert file.num_row_groups == sum(map(bool, groups))
        found = [row for group in range(file.num_row_groups) for row in file.read_row_group(group).to_pylist()]
    assert found == whole.to_pylist()
    return folder / "ours"


def rows_in(lists):
    return pa.ListArray.from_arrays(lists.offsets, lists.values.take(lists.indices)).to_pylist()


@settings(max_examples=40, deadline=None)
@given(st.lists(st.lists(st.lists(st.integers(0, 2**31 - 1), max_size=20), max_size=10), max_size=17))
def test_pyarrow_reads_lists_of_ids(tmp_path_factory, groups):
    written(tmp_path_factory.mktemp("lists"), groups, IDS)


@settings(max_examples=40, deadline=None)
@given(st.lists(st.lists(st.lists(st.text(max_size=20), min_size=1, max_size=20), min_size=1, max_size=5), max_size=4))
def test_pyarrow_and_our_reader_read_lists_of_strings(tmp_path_factory, groups):
    found = list(read_lists(written(tmp_path_factory.mktemp("lists"), groups, TOKENS)))
    assert list(map(rows_in, found)) == groups
    assert [lists.numbers.tolist() for lists in found] == [[n // 2 for n in range(len(rows))] for rows in groups]


@pytest.mark.parametrize("distinct", [1, 2, 3, 256, 257, 70_000])
def test_indices_of_any_width(tmp_path, distinct):
    rows = [[str(number) for number in range(distinct)], [str(distinct - 1), "0"]]
    assert list(map(rows_in, read_lists(written(tmp_path, [rows], TOKENS)))) == [rows]


def test_pandas_reads_many_groups_and_groups_of_only_empty_lists(tmp_path):
    groups = [[[], []], [[7], []]] * 10
    assert pd.read_parquet(written(tmp_path, groups, IDS))["ids"].map(list).tolist() == [[], [], [7], []] * 10


def test_a_file_of_another_writer_is_refused(tmp_path):
    written(tmp_path, [[["a"]]], TOKENS)
    with pytest.raises(DataError, match="Tokenize them again"):
        next(read_lists(tmp_path / "theirs"))


def test_a_string_that_runs_past_its_page_is_refused(tmp_path):
    path = written(tmp_path, [[["word"]]], TOKENS)
    path.write_bytes(path.read_bytes().replace(b"\4\0\0\0word", b"\4\0\0\1word"))
    with pytest.raises(DataError, match="damaged"):
        next(read_lists(path))
