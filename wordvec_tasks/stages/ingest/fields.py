"""Finding the column or key that holds the text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest.reading import Reading

SAMPLE_RECORDS = 200
ANY_KEY = "*"
"""In a field's name, this stands for each key of a JSON file's top-level object that holds records."""

_USUAL_NAMES = {
    *("text", "content", "contents", "body", "document", "article", "sentence", "paragraph", "passage"),
    *("review", "comment", "message", "tweet", "post", "full_text", "文本", "内容", "正文", "评论", "內容", "評論"),
}
_LETTER = re.compile(r"[^\W\d_]")
_PROSE = re.compile(r"[^\W\d_]\W*\s\W*[^\W\d_]|[\u3400-\u9fff]{2}")
_LABEL = re.compile(r"[^\s\u3000-\u9fff]*$|[^\s，。！？]{0,4}$|[\W\d]*(?:[AP]M)?$")
_CODE = re.compile(r"[\W\d]*(?:[AP]M)?$|(?=[!-~]*$).*?(?:\d|__|://)")
_CLEAR_LEAD = 4


@lru_cache(256)
def plain_name(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


def names_text(name: str, given: str | None) -> bool:
    """Whether this is the name that the user gave or, if none, a usual one."""
    return plain_name(name) == plain_name(given) if given else plain_name(name) in _USUAL_NAMES


def is_given(name: str, given: str) -> bool:
    """Whether this is the field that the user named, who need not write ANY_KEY."""
    return names_text(name, given) or names_text(name.removeprefix(f"{ANY_KEY}."), given)


def choose_field(samples: Mapping[str, Sequence[str]], reading: Reading) -> str:
    """The field that was asked for or, judging by names and sample values, the one that clearly holds the text."""
    given = reading.settings.text_field
    if given is not None and given in samples:
        return given
    named = [name for name in samples if plain_name(name) == plain_name(given or "text")]
    if given and not (named := named or [name for name in samples if is_given(name, given)]):
        if reading.format in ("csv", "tsv") and given.isdecimal() and 0 < int(given) <= len(samples):
            return list(samples)[int(given) - 1]
        raise missing_field(reading, samples)
    if len(named) == 1 or len(samples) == 1:
        return (named or list(samples))[0]
    prose = {name: prose_in(texts) for name, texts in samples.items()}
    worded = [name for name, texts in samples.items() if any(_LETTER.search(text[:200]) for text in texts)]
    most = max(prose.values(), default=0)
    rivals = [name for name in worded if _CLEAR_LEAD * prose[name] >= most]
    # Two Chinese characters count as prose, but a column of nothing longer holds labels.
    rivals = [name for name in rivals if prose[name] == most or not _holds_labels(samples[name])]
    usual = [name for name in rivals if names_text(name.rpartition(".")[2], None)]
    for candidates in (usual, rivals):
        if len(candidates) == 1 and not named:
            return candidates[0]
    raise DataError(
        f"{reading.name}: cannot tell which field holds the text ({_listed(named or rivals or samples)}). "
        "Name it in ingest.text_field, or leave the file out with ingest.exclude."
    )


def prose_in(texts: Sequence[str]) -> float:
    """The length of the different values of several words, discounted where those are the exception."""
    distinct = set(texts) - {""}
    lengths = [len(text) for text in distinct if _PROSE.search(text[:200])]
    return sum(lengths) * len(lengths) / max(1, len(distinct))


def _holds_labels(texts: Sequence[str]) -> bool:
    """Whether nearly all the values are single words or numbers, as ids, dates and labels are."""
    return 5 * sum(not _LABEL.match(text.strip()[:200]) for text in texts[1:] or texts) < len(texts[1:] or texts)


def holds_codes(cells: Sequence[str]) -> bool:
    """Whether the cells below the first are numbers, dates, ids or links, which nobody would miss as words."""
    cells = cells[1:] or cells
    return 5 * sum(not _CODE.match(cell.strip()[:200]) for cell in cells) < len(cells)


def has_label_column(rows: Sequence[Sequence[str]], *, must_recur: bool = False) -> bool:
    """Whether these rows of equal length are text with ids or labels, rather than words or parallel sentences.

    With `must_recur`, single words that all differ are no labels: they may be the terms of a glossary.
    """
    columns = [column for column in zip(*rows, strict=True) if any(map(str.strip, column))]
    worded = [column for column in columns if not holds_codes(column)]
    short = [column for column in worded if _holds_labels(column)]
    if len(short) == len(worded):
        return 1 == len(worded) < len(columns)
    return len(worded) < len(columns) or any(not must_recur or 3 * len(set(cells)) <= 2 * len(cells) for cells in short)


def missing_field(reading: Reading, names: Iterable[str]) -> DataError:
    wanted = reading.settings.text_field
    return DataError(f"{reading.name} has no field {wanted!r}. Set ingest.text_field to one of: {_listed(names)}.")


def _listed(names: Iterable[str]) -> str:
    shown = [repr(name[:60]) for name in names]
    return ", ".join(shown[:20]) + (", …" if len(shown) > 20 else "") or "it has none"
