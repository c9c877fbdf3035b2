"""The user's stop words and dictionary: reading their files, and keeping their entries with a release."""

import re
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from wordvec_tasks.core.decoding import read_text
from wordvec_tasks.stages.preprocess.cleaning import repair
from wordvec_tasks.stages.preprocess.patterns import HAN
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings
from wordvec_tasks.store.parquet import read_table, write_table

_SCHEMA = pa.schema({"list": pa.string(), "entry": pa.string()})

# The space tells a comment from `c#` or `#hashtag`. Snowball's lists use the bar.
_COMMENT = re.compile(r"(?:^|\s)(?:#+|//|\|)\s.*")
_COMMA = re.compile(r"(?<!\d)[,，、]|[,，、](?!\d)")
_QUOTED = re.compile(r"""\[?(["'])(.+)\1\]?""")
_HAN_OR_DIGIT = re.compile(rf"[\d{HAN.pattern[1:-1]}]")
_JIEBA_TAG = "(?:eng|nrfg|nrt|[a-z]|[abdmnrtv]g|[av][dn]|n[rstwxz]|u[djlvz])"
_JIEBA_LINE = re.compile(rf"(?P<word>.+?)(?P<frequency> \d+)?(?P<tag> {_JIEBA_TAG})?")


@dataclass(frozen=True)
class Lexicon:
    """Entries as written in the files. They are normalised with the text that they apply to."""

    stopwords: tuple[str, ...] = ()
    dictionary: tuple[str, ...] = ()

    def __hash__(self) -> int:
        # Every query looks up its rules by this, and a dictionary can be long.
        return hash((self.stopwords[:10], self.dictionary[:10]))


NO_LEXICON = Lexicon()


def read_lexicon(settings: PreprocessSettings) -> Lexicon:
    return Lexicon(_stopwords(_read_lines(settings.stopwords)), _dictionary(_read_lines(settings.dictionary)))


def write_lexicon(path: Path, lexicon: Lexicon) -> None:
    lists = ["stopwords"] * len(lexicon.stopwords) + ["dictionary"] * len(lexicon.dictionary)
    write_table(path, pa.table([lists, [*lexicon.stopwords, *lexicon.dictionary]], schema=_SCHEMA))


def load_lexicon(path: Path) -> Lexicon:
    columns = read_table(path).to_pydict()
    stopwords = columns["list"].count("stopwords")
    return Lexicon(tuple(columns["entry"][:stopwords]), tuple(columns["entry"][stopwords:]))


def _read_lines(location: str | None) -> list[str]:
    """The lines that hold something, without their comments."""
    if location is None:
        return []
    text, _ = repair(read_text(Path(location).expanduser()))
    lines = (_COMMENT.sub("", line).strip() for line in text.replace("\ufeff", "").splitlines())
    return [line for line in lines if line]


def _stopwords(lines: list[str]) -> tuple[str, ...]:
    """One entry a line, entries between commas, or a single line of words."""
    if len(lines) == 1 and not _COMMA.search(lines[0]):
        return _distinct(lines[0].split())
    entries: list[str] = []
    for line in lines:
        # In lists of punctuation, commas are entries themselves.
        entries += _COMMA.split(_first_column(line)) if any(map(str.isalnum, line)) else [line]
    return _distinct(entries)


def _dictionary(lines: list[str]) -> tuple[str, ...]:
    """One entry a line, perhaps with jieba's frequency and tag after it."""
    lines = [" ".join(_first_column(line).split()) for line in lines]
    parsed = {line: match for line in filter(_HAN_OR_DIGIT.search, lines) if (match := _JIEBA_LINE.fullmatch(line))}
    # `windows 10` is a phrase, unless another line shows that the file has a column of frequencies.
    has_frequencies = any(line["frequency"] and (line["tag"] or HAN.search(line["word"])) for line in parsed.values())
    words = {
        line: columns["word"]
        for line, columns in parsed.items()
        if HAN.search(columns["word"]) or (has_frequencies and columns["frequency"])
    }
    return _distinct([words.get(line, line) for line in lines])


def _first_column(line: str) -> str:
    return line.partition("\t")[0]


def _distinct(entries: list[str]) -> tuple[str, ...]:
    unquoted = (quoted[2] if (quoted := _QUOTED.fullmatch(entry)) else entry for entry in map(str.strip, entries))
    return tuple(dict.fromkeys(filter(None, unquoted)))
