from random import Random

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordvec_tasks.core.errors import DataError, SettingsError
from wordvec_tasks.stages.preprocess import splitting
from wordvec_tasks.stages.preprocess.duplicates import fingerprint, later_copies
from wordvec_tasks.stages.preprocess.lexicon import Lexicon, write_lexicon
from wordvec_tasks.stages.preprocess.scripts import check_segmentable
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings
from wordvec_tasks.stages.preprocess.task import find_duplicates, fingerprint_shard, split_shard, tokenize_shard
from wordvec_tasks.stages.preprocess.tokenize import TOKENS, tokenize
from wordvec_tasks.store.cached import Runtime
from wordvec_tasks.store.parquet import read_groups, read_table, write_groups
from wordvec_tasks.store.store import Store

DOCUMENTS = pa.schema({"document": pa.int32(), "text": pa.string()})
DEFAULTS = PreprocessSettings()


@pytest.fixture
def runtime(tmp_path):
    return Runtime(Store(tmp_path), workers=2)


def table(rows):
    return pa.table([[number for number, _ in rows], [text for _, text in rows]], schema=DOCUMENTS)


def shard(runtime, *groups):
    return runtime.store.put(lambda path: write_groups(path, DOCUMENTS, map(table, groups)))


def lexicon(runtime, **lists):
    return runtime.store.put(lambda path: write_lexicon(path, Lexicon(**lists)))


def test_the_files_and_what_is_counted(runtime):
    documents = shard(runtime, [(0, "The cafÃ© <b>in hong")], [(0, f"kong, in {'x' * 3000}"), (1, "?"), (2, "in")])
    lists = lexicon(runtime, stopwords=("the",), dictionary=("hong kong",))
    made = split_shard(runtime, documents, PreprocessSettings(remove=["<b>"]), lists, None)

    path = runtime.store.path(made["tokens"])
    assert [group.schema for group in read_groups(path)] == [TOKENS, TOKENS]
    assert pd.read_parquet(path).explode("tokens").to_numpy().tolist() == [
        [0, "café"], [0, "in"], [0, "hong_kong"], [0, "in"], [2, "in"],
    ]  # fmt: skip
    words = read_table(runtime.store.path(made["words"])).to_pydict()
    assert words == {"word": ["café", "in", "hong_kong"], "count": [1, 3, 1]}
    dropped = {"wordless_documents": 1, "overlong_tokens": 1, "punctuation": 2, "removed_matches": 1, "stopwords": 1}
    assert made.stats.items() >= {"documents": 2, "tokens": 5, "repaired": 1, "dropped": dropped}.items()


def test_a_large_dictionary_stays_encoded_in_its_order(runtime):
    words = [f"word{number}" for number in range(150_000)]
    made = split_shard(runtime, shard(runtime, [(0, " ".join(words))], [(0, "end")]), DEFAULTS, None, None)
    path = runtime.store.path(made["tokens"])
    assert next(read_groups(path))["tokens"].chunk(0).values.dictionary.to_pylist() == words
    assert pq.read_table(path).num_rows == len(pd.read_parquet(path)) == 2


def test_a_shard_without_tokens_gives_empty_files(runtime):
    for documents in (shard(runtime), shard(runtime, [(0, " "), (1, None)])):
        made = split_shard(runtime, documents, DEFAULTS, None, None)
        assert made.stats["tokens"] == 0
        assert [len(pd.read_parquet(runtime.store.path(digest))) for digest in made.files.values()] == [0, 0]


def test_the_bytes_do_not_depend_on_the_workers(tmp_path):
    groups = [[(0, f"One {number}. 我们喜欢 two")] for number in range(9)]
    made = []
    for workers in (1, 4):
        runtime = Runtime(Store(tmp_path / str(workers)), workers)
        lists = lexicon(runtime, dictionary=("two one",))
        made.append(split_shard(runtime, shard(runtime, *groups), PreprocessSettings(sentences=True), lists, None))
    assert (made[0].files, made[0].stats) == (made[1].files, made[1].stats)


def test_one_chinese_shard_gives_the_same_bytes_in_slices_on_threads(tmp_path, monkeypatch):
    random = Random(0)
    words = ["我们", "喜欢", "音乐", "臺灣", "關係", "的", "很好", "，", "。", "T恤", " "]
    rows = [(number, "".join(random.choices(words, k=12))) for number in range(300)]
    made = []
    for workers, size in (1, 1 << 20), (3, 100):
        monkeypatch.setattr(splitting, "_BYTES_TO_SEGMENT_AT_ONCE", size)
        runtime = Runtime(Store(tmp_path / str(workers)), workers)
        made.append(split_shard(runtime, shard(runtime, rows), DEFAULTS, None, None))
    assert (made[0].files, made[0].stats) == (made[1].files, made[1].stats)


def test_a_part_with_lists_of_tokens_keeps_them(runtime):
    lists = [["New York", "a,b"], ["New York"]]
    part = table(list(enumerate(map(" ".join, lists)))).append_column("tokens", pa.array(lists))
    documents = runtime.store.put(lambda path: write_groups(path, part.schema, [part]))
    made = split_shard(runtime, documents, DEFAULTS, None, None)
    assert read_table(runtime.store.path(made["tokens"]))["tokens"].to_pylist() == lists
    assert tokenize(part)["tokens"].to_pylist() == [["new", "york", "a", "b"], ["new", "york"]]


def test_terminal_codes_and_broken_words_are_counted(runtime):
    made = split_shard(runtime, shard(runtime, [(0, "\x1b[1msta-\ntion\x1b[0m"), (1, "wall")]), DEFAULTS, None, None)
    assert made.stats["dropped"] == {"line_end_hyphens": 1, "terminal_codes": 2}


def test_the_public_task_and_function_read_the_word_lists_and_key_on_their_entries(runtime, tmp_path):
    documents = shard(runtime, [(0, "a new york b")])
    (tmp_path / "terms.txt").write_text("new york\n")
    made = []
    for name, stopword in ("here.txt", "a"), ("there.txt", "a"), ("here.txt", "b"):
        (tmp_path / name).write_text(stopword)
        settings = PreprocessSettings(stopwords=tmp_path / name, dictionary=tmp_path / "terms.txt")
        made.append(tokenize_shard(runtime, documents, settings))
    assert [shard.built for shard in made] == [1, 0, 1]
    assert read_table(runtime.store.path(made[2]["tokens"]))["tokens"].to_pylist() == [["a", "new_york"]]
    assert tokenize(table([(0, "a new york b")]), settings)["tokens"].to_pylist() == [["a", "new_york"]]


def test_the_public_task_deduplicates_or_says_what_it_needs(runtime):
    parts = [shard(runtime, [(0, "a b"), (1, "a b")]), shard(runtime, [(0, "a b"), (1, "c")])]
    settings = PreprocessSettings(deduplicate=True)
    assert [tokenize_shard(runtime, part, settings, parts).stats["tokens"] for part in parts] == [2, 1]
    assert tokenize_shard(runtime, parts[0], settings).stats["tokens"] == 2
    with pytest.raises(SettingsError, match="parts"):
        tokenize_shard(runtime, parts[1], settings)


def test_duplicates_are_found_across_shards_and_row_groups(runtime):
    shards = [
        shard(runtime, [(0, "a b c"), (1, "d")]),
        shard(runtime, [(0, "d"), (1, "a ")], [(1, "b c\r\n"), (2, "a b")]),
    ]
    found = find_duplicates(runtime, [fingerprint_shard(runtime, each)["fingerprints"] for each in shards])
    assert list(found.files) == ["1"]
    made = split_shard(runtime, shards[1], DEFAULTS, None, found["1"])
    assert read_table(runtime.store.path(made["tokens"])).to_pylist() == [{"document": 2, "tokens": ["a", "b"]}]
    assert made.stats["dropped"] == {"duplicate_documents": 2}


@given(
    st.lists(st.lists(st.lists(st.text("a \r\n", max_size=2), min_size=1, max_size=3), max_size=6), max_size=3),
    st.integers(1, 3),
)
def test_later_copies_equal_those_that_a_set_finds(shards, passes):
    seen, expected, fingerprints = set(), [], []
    for documents in shards:
        expected.append([])
        for number, rows in enumerate(documents):
            text = "".join(rows).replace("\r", "").strip()
            if text in seen:
                expected[-1].append(number)
            seen.add(text)
        numbered = [(number, row) for number, rows in enumerate(documents) for row in rows]
        fingerprints.append(fingerprint([table(numbered[:3]), table(numbered[3:])]))
    assert [copies.tolist() for copies in later_copies(lambda: fingerprints, passes)] == expected


def test_the_plain_function_deduplicates_and_keeps_numbers():
    documents = table(list(enumerate(["a b", "c", "a b", "", "d"])))
    assert tokenize(documents, PreprocessSettings(deduplicate=True))["document"].to_pylist() == [0, 1, 4]
    assert tokenize(table([]), PreprocessSettings(deduplicate=True)) == TOKENS.empty_table()


def judge(runtime, texts, settings=DEFAULTS):
    made = [split_shard(runtime, shard(runtime, [(0, text)]), settings, None, None) for text in texts]
    check_segmentable([artifact.stats["characters"] for artifact in made], settings)


@pytest.mark.parametrize(
    ("language", "text"), [("Japanese", "東京都知事選挙の投票は来月実施される"), ("Thai", "วันนี้อากาศดีมากเราไปทะเลกัน")]
)
def test_only_a_corpus_mostly_in_an_unsegmentable_script_is_refused(runtime, language, text):
    with pytest.raises(DataError, match=f"{language}.*tokenizer=whitespace"):
        judge(runtime, [text, "a word"])
    judge(runtime, [text], PreprocessSettings(tokenizer="whitespace"))
    judge(runtime, [text + " 1", "plain words " * 9])
    judge(runtime, [text + " 2", "我们喜欢音乐" * 9])
