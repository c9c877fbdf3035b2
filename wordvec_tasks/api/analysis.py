"""A release from text in memory or from files, with no workspace and no Prefect."""

import warnings
from collections.abc import Iterable, Mapping
from os import PathLike

import pyarrow as pa

from wordvec_tasks.api.inputs import paths_or_documents
from wordvec_tasks.api.on_demand import OnDemand
from wordvec_tasks.api.release import Release
from wordvec_tasks.api.scratch import Scratch
from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.query.inputs import Texts
from wordvec_tasks.settings.load import preset_values, settings_from
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.stages.preprocess.tokenize import in_groups
from wordvec_tasks.stages.vocabulary.settings import AUTO, FRESH
from wordvec_tasks.store.parquet import UNCOMPRESSED, write_groups
from wordvec_tasks.store.store import Store

_AS_GIVEN = {
    "tokenizer": "whitespace",
    "lowercase": False,
    "sentences": False,
    "tags": "none",
    "remove": (),
    "simplify_chinese": False,
}


def analyze(
    text: Texts | PathLike[str] | Iterable[PathLike[str]] | pa.Table,
    preset: str | None = None,
    overrides: Mapping[str, object] | None = None,
) -> Release:
    """A release that belongs to no workspace. Each stage is built when it is first needed.

    `text` is a string, a string or a list of tokens for each document, a DataFrame or one of its columns, one `Path`
    or several, or a table from `read_documents`. `overrides` are settings such as `{"cooccurrence.window": 2}`.
    """
    base, given = preset_values(preset), overrides or {}
    settings, scratch = settings_from(base, given), Scratch()
    if settings.vocabulary.extend not in (AUTO, FRESH):
        raise SettingsError("vocabulary.extend needs a workspace; `save` a first release, and then use `wordvec run`")
    found = paths_or_documents(text, settings.ingest)
    if isinstance(found, list):
        reader = OnDemand.begin(scratch, settings_from(base, given, {"ingest.sources": found}), [])
        if skipped := reader.manifest.statistics["skipped"]:
            warnings.warn(
                "Skipped {name}: {reason} ({0} listed in all)".format(len(skipped), **skipped[0]), stacklevel=2
            )
        return Release(reader)

    if "tokens" in found.column_names:
        settings = settings_from(base, {"preprocess": _AS_GIVEN}, given)
        _require_no_rules(settings)
    groups = [group.cast(found.schema) for group in in_groups(found)]
    part = Store(scratch.folder).put(lambda path: write_groups(path, found.schema, groups, **UNCOMPRESSED))
    return Release(OnDemand.begin(scratch, settings, [part]))


def _require_no_rules(settings: Settings) -> None:
    if changed := [name for name, value in _AS_GIVEN.items() if getattr(settings.preprocess, name) != value]:
        raise SettingsError(
            f"lists of tokens are kept as they are, so preprocess.{changed[0]} cannot apply; "
            "change the tokens first, or give strings"
        )
