"""Finding the column or key that holds the text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from wordvec_tasks.core.decoding import BLOCK_BYTES
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest.reading import Reading
from wordvec_tasks.stages.ingest.streams import END, run_of

SAMPLE_RECORDS = 200

_USUAL_NAMES = {
    *("text", "content", "contents", "body", "document", "article", "sentence", "paragraph", "passage"),
    *("review", "comment", "message", "tweet", "post", "full_text", "文本", "内容", "正文", "评论", "內容", "評論"),
}
_LETTER = re.compile(r"[^\W\d_]")
_PROSE = re.compile(r"[^\W\d_]\W*\s\W*[^\W\d_]|[\u3400-\u9fff]{2}")
_CLEAR_LEAD = 4
_SAMPLE_CHARACTERS = 1 << 20


def plain_name(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


def names_text(name: str, given: str | None) -> bool:
    """Whether this is the name that the user gave or, if none, a usual one."""
    return plain_name(name) == plain_name(given) if given else plain_name(name) in _USUAL_NAMES


def choose_field(samples: Mapping[str, Sequence[str]], reading: Reading) -> str:
    """The field that was asked for or, judging by names and sample values, the one that clearly holds the text."""
    given = reading.settings.text_field
    if given is not None and given in samples:
        return given
    named = [name for name in samples if plain_name(name) == plain_name(given or "text")]
    if given and not named:
        raise missing_field(reading, samples)
    if len(named) == 1 or len(samples) == 1:
        return (named or list(samples))[0]
    prose = {name: prose_in(texts) for name, texts in samples.items()}
    worded = [name for name, texts in samples.items() if any(_LETTER.search(text[:200]) for text in texts)]
    most = max(prose.values(), default=0)
    rivals = [name for name in worded if _CLEAR_LEAD * prose[name] >= most]
    usual = [name for name in rivals if names_text(name.rpartition(".")[2], None)]
    for candidates in (usual, rivals):
        if len(candidates) == 1 and not named:
            return candidates[0]
    raise DataError(
        f"{reading.name}: cannot tell which field holds the text ({_listed(named or rivals or samples)}). "
        "Name it in ingest.text_field, or leave the file out with ingest.exclude."
    )


def prose_in(texts: Sequence[str]) -> float:
    """The length of the values of several words, discounted where those are the exception."""
    lengths = [len(text) for text in texts if _PROSE.search(text[:200])]
    return sum(lengths) * len(lengths) / max(1, sum(map(bool, texts)))


def missing_field(reading: Reading, names: Iterable[str]) -> DataError:
    wanted = reading.settings.text_field
    return DataError(f"{reading.name} has no field {wanted!r}. Set ingest.text_field to one of: {_listed(names)}.")


def read_records(records: Iterator[Any], reading: Reading) -> Iterator[bytes]:
    """The text of records, which may be nested."""
    first, samples = _sample(records)
    if not first:
        return
    # A field that was asked for may first appear after the sample.
    given = reading.settings.text_field
    late = given and not any(names_text(name, given) for name in samples)
    field = given if given and late else choose_field(samples, reading)
    reading.text_field = field or None
    run, seen = bytearray(), False
    for record in chain(first, records):
        if type(record) is dict and type(text := record.get(field)) is str:
            run += text.encode()
            run += END
        elif texts := [text for name, text in _leaves(record) if name == field]:
            run += run_of(texts)
        else:
            reading.dropped["no_text_field"] += 1
            continue
        seen = True
        if len(run) >= BLOCK_BYTES:
            yield bytes(run)
            run.clear()
    if not seen:
        raise missing_field(reading, samples)
    yield bytes(run)


def _sample(records: Iterator[Any]) -> tuple[list[Any], dict[str, list[str]]]:
    first, length = [], 0
    samples: dict[str, list[str]] = {}
    for record in records:
        first.append(record)
        for name, text in _leaves(record):
            samples.setdefault(name, []).append(text)
            length += len(name) + len(text)
        if len(first) >= SAMPLE_RECORDS or length > _SAMPLE_CHARACTERS:
            break
    return first, samples


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each value as text, under its dotted name. A list of strings is one text, already split into words."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        if all(isinstance(item, str) for item in value):
            yield name, " ".join(value)
        else:
            # A record that is a list of mixed values is a row, whose columns go by their number.
            for number, item in enumerate(value, 1):
                yield from _leaves(item, name if name or isinstance(item, dict | list) else str(number))
    else:
        # pandas writes a missing value as NaN, which differs from itself.
        yield name, "" if value is None or value != value else str(value)


def _listed(names: Iterable[str]) -> str:
    shown = [repr(name[:60]) for name in names]
    return ", ".join(shown[:20]) + (", …" if len(shown) > 20 else "") or "it has none"
