"""`embed` as a scikit-learn transformer. Only this module needs scikit-learn."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from wordvec_tasks.api.release import Release, open_release
from wordvec_tasks.compute.arrays import Array, Floats
from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.query.embedding import Embedder
from wordvec_tasks.query.inputs import Texts, each_text


class TextEmbedder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns texts into vectors. Once fitted it keeps its vectors, whatever becomes of the workspace.

    `release` is a release, or a place whose latest release `fit` opens. Without one, `fit` builds vectors from the
    texts that it is given, with `overrides` as settings.
    """

    def __init__(
        self, release: Release | Embedder | str | Path | None = None, overrides: Mapping[str, object] | None = None
    ) -> None:
        self.release, self.overrides = release, overrides

    def fit(self, X: Texts, y: object = None) -> Self:
        source = self.release
        if source is None:
            from wordvec_tasks.api.analysis import analyze  # It loads Numba, which a fitted one does without.

            source = analyze(each_text(X), overrides=self.overrides)
        elif self.overrides:
            raise SettingsError("overrides cannot change a release that is built already; leave out one of the two")
        elif isinstance(source, str | Path):
            source = open_release(source)
        elif not isinstance(source, Release | Embedder):
            raise SettingsError(f"release must be a release or its place, not {type(source).__name__}")
        self.embedder_ = source.embedder if isinstance(source, Release) else source
        return self

    def transform(self, X: Texts) -> Floats:
        check_is_fitted(self)
        return self.embedder_.embed(X)

    def fit_transform(self, X: Texts, y: object = None) -> Floats:
        texts = list(X) if isinstance(X, Iterator) else X
        return self.fit(texts).transform(texts)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        check_is_fitted(self)
        return np.array([f"dimension{number}" for number in range(self.embedder_.vectors.shape[1])], object)

    def __getstate__(self) -> dict[str, Any]:
        # A pickled release is either a path, which `gc` may delete, or the whole corpus.
        state = dict(super().__getstate__())
        return state | {"release": self.release.embedder} if isinstance(self.release, Release) else state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
