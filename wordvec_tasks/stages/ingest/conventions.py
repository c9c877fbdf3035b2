"""What other programs keep beside their data. Read as text, it would repeat the corpus or add words to it."""

import re
from collections.abc import Callable, Iterable

from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.core.urls import redact

_LEFTOVERS = {
    # Spark, Hadoop and Dask. Other names with an underscore are often text, such as a blog's `_posts`.
    "job record": r"_(?:temporary|SUCCESS(?:\.\w+)?|FAILURE|(?:common_|spark_)?metadata|(?:started|committed)_\w+)"
    r"|.*_\$folder\$|.*\.crc",
    # Hugging Face datasets. A cache file holds the same rows again, after some processing.
    "dataset record": r"dataset_(?:infos?|dict)\.json|cache-[0-9a-f]{16}(?:_\d+_of_\d+)?\.arrow",
    # Alone, `.orig` and `.old` also name the parts of real corpora, so they count only as a second suffix.
    "backup copy": r".*~|#.*#|.*\.(?:bak\d*|sw[op])|.*\.[a-z]\w{1,6}\.(?:orig|old|backup|bkp?|rej|save(?:\.\d+)?)"
    r"|.*(?:conflicted copy|\.sync-conflict-).*",
    "unfinished copy": r".*\.(?:crdownload|_COPYING_|inprogress)|.*\.[a-z]\w{1,6}\.(?:tmp|part|partial)",
}
_LEFTOVER = re.compile("|".join(f"({names})" for names in _LEFTOVERS.values()), re.IGNORECASE | re.DOTALL)

# A glob for what marks each kind of table in its folder, and how to get its present rows.
_TABLES = {
    "_delta_log": ("a Delta", "DeltaTable(folder).to_pyarrow_table()"),
    ".hoodie": ("a Hudi", "Spark"),
    "metadata/[v0][0-9]*.metadata.json": ("an Iceberg", "PyIceberg's table.scan().to_arrow()"),
}
_TABLE_MARK = re.compile(r"(.*?)/(?:(_delta_log)/|(\.hoodie)/|(metadata/[v0]\d[^/]*\.metadata\.json)$)", re.DOTALL)
_SHARD = re.compile(r"(.*)data-\d+-of-(\d+)\.arrow", re.DOTALL)


def leftover_kind(name: str) -> str | None:
    """What a file or folder of this name is, if it is no part of a corpus."""
    match = _LEFTOVER.fullmatch(name)
    return list(_LEFTOVERS)[match.lastindex - 1] if match and match.lastindex else None


def is_record(name: str) -> bool:
    """Whether a program keeps this file or folder for itself, so that nobody means it as a source."""
    return leftover_kind(name) in ("job record", "dataset record")


def is_dataset_state(name: str, head: bytes) -> bool:
    """A saved Hugging Face dataset lists its files under a name that a corpus could have too."""
    return name.rpartition("/")[2] == "state.json" and re.match(rb'\s*\{\s*"_data_files"', head) is not None


def refuse_stale_shards(names: Iterable[str]) -> None:
    """Saving a Hugging Face dataset over a larger or smaller one leaves the old one's files in the folder."""
    totals: dict[str, str] = {}
    for shard in filter(None, (_SHARD.fullmatch(name) for name in names if name.endswith(".arrow"))):
        if (other := totals.setdefault(shard[1], shard[2])) != shard[2]:
            raise SettingsError(
                f"{shard[0]} lies beside files named data-*-of-{other}.arrow, so the folder holds two versions of a "
                "dataset. Delete the files that its state.json does not list, or add them to ingest.exclude."
            )


def refuse_tables(paths: Iterable[str], holds: Callable[[str, str], bool]) -> None:
    """Refuse the files of a table that keeps its history. `holds(folder, glob)` looks for a match in a folder.

    The folders above each file are searched, since a glob or an exclusion may hide the table's log but not its
    replaced files.
    """
    seen: set[str] = set()
    for path in paths:
        folder = path.rpartition("/")[0] if path.endswith(".parquet") or _TABLE_MARK.match(path) else ""
        while folder and folder not in seen:
            seen.add(folder)
            above, _, name = folder.rpartition("/")
            # A name such as `year=2020` is one of a table's many partitions.
            for mark in () if "=" in name and above else _TABLES:
                if holds(folder, mark):
                    raise _refusal(folder, mark)
            folder = above


def refuse_packed_table(archive: str, paths: Iterable[str], read: Iterable[str]) -> None:
    """The same for an archive with these `paths`, of which some were `read`."""
    if marks := set(filter(None, (table_mark(f"{archive}/{path}") for path in paths))):
        refuse_tables((f"{archive}/{path}" for path in sorted(read)), lambda *mark: mark in marks)


def table_mark(path: str) -> tuple[str, str] | None:
    """The table's folder and the glob of its mark, if this path lies in a table's log."""
    match = _TABLE_MARK.match(path)
    return (match[1], list(_TABLES)[match.lastindex - 2]) if match and match.lastindex else None


def _refusal(folder: str, mark: str) -> SettingsError:
    kind, tool = _TABLES[mark]
    return SettingsError(
        f"{redact(folder)} is {kind} table, whose files also hold rows that were replaced or deleted. Write its "
        f"present rows to a Parquet file in another folder, for example with {tool}, and read that file."
    )
