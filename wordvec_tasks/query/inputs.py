"""The forms in which a program hands over texts: strings, lists of tokens, or a column of either."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Union

import numpy as np
import pyarrow as pa

from wordvec_tasks.core.errors import DataError

if TYPE_CHECKING:
    import pandas as pd

Texts = Union[str, Iterable[str | None], Iterable[Sequence[str]], "pd.DataFrame"]
Text = str | list[str] | None
"""None is a missing value."""


def each_text(texts: Texts) -> Iterator[Text]:
    """A string is one text. A table must have one column."""
    for number, text in enumerate(column_of(texts)):
        if isinstance(text, str):
            yield text
        elif isinstance(text, list | tuple | np.ndarray):
            tokens = list(text)
            if wrong := [kind for kind in set(map(type, tokens)) if not issubclass(kind, str)]:
                raise DataError(f"Text {number} has a token that is {wrong[0].__name__}, not str. Convert it.")
            # An empty string is no word: in a vocabulary it marks a retired id.
            yield list(filter(None, tokens)) if "" in tokens else tokens
        elif _is_missing(text):
            yield None
        else:
            raise DataError(f"Text {number} is {type(text).__name__}, not str or a list of tokens. Convert it.")


def column_of(texts: Any) -> Iterable[object]:
    if isinstance(texts, str):
        return [texts]
    if hasattr(texts, "columns"):
        if len(texts.columns) != 1:
            raise DataError(f"The table has {len(texts.columns)} columns. Give only the text's, as in table['text'].")
        return column_of(texts.columns[0] if isinstance(texts, pa.Table) else texts[texts.columns[0]])
    if isinstance(texts, Mapping | bytes | PathLike) or not isinstance(texts, Iterable):
        raise DataError(f"Texts must be strings or lists of tokens, not {type(texts).__name__}.")
    if isinstance(texts, np.ndarray) and texts.shape[1:] == (1,):
        return list(texts[:, 0])  # scikit-learn passes a column on like this.
    column: Iterable[object] = texts.to_pylist() if isinstance(texts, pa.Array | pa.ChunkedArray) else texts
    return column


def _is_missing(value: Any) -> bool:
    import pandas as pd

    return pd.isna(value) is True
