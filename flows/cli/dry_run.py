"""`run --dry-run`: what would be read, and how. It starts no server and writes nothing."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from typing import Any

from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.stages.ingest.settings import require_table_settings_used
from wordvec_tasks.stages.ingest.task import find_cached, find_sources, preview
from wordvec_tasks.stages.preprocess.lexicon import read_lexicon
from wordvec_tasks.stages.preprocess.rules import split_text
from wordvec_tasks.store.cached import Runtime

from .output import print_json, print_table

_TOKENS_SHOWN = 12
_SOURCES_SHOWN = 50


def show_plan(settings: Settings, json: bool) -> None:
    sources = list(_describe_sources(settings))
    read = [source for source in sources if not source.get("reason")]
    require_table_settings_used(settings.ingest, ((source["name"], source["format"]) for source in read))
    if json:
        print_json({"sources": sources})
        return
    print_table(
        map(_row, sources[:_SOURCES_SHOWN]), ["source", "format", "encoding", "document", "field", "cached", "tokens"]
    )
    more = " --json lists them all." if len(sources) > _SOURCES_SHOWN else ""
    cached = sum(source["cached"] for source in read)
    print(f"\nSources to read: {len(read):,} ({cached:,} cached). Left out: {len(sources) - len(read):,}.{more}")


def _describe_sources(settings: Settings) -> Iterator[dict[str, Any]]:
    workspace, lexicon = Workspace(settings.workspace), read_lexicon(settings.preprocess)
    runtime, ingest = Runtime(workspace.store), settings.ingest.for_tokenizer(settings.preprocess.tokenizer)
    plan = find_sources(runtime, settings.ingest, workspace.root, settings.preprocess.word_lists())
    for group in plan.groups:
        cached = find_cached(runtime, group, ingest) is not None
        for source in preview(runtime, group, ingest):
            tokens = (token for text in source.documents for token in split_text(text, settings.preprocess, lexicon))
            yield asdict(source) | {"cached": cached, "tokens": list(islice(tokens, _TOKENS_SHOWN))}
    yield from ({"format": "ignored", **notice} for notice in plan.ignored)


def _row(source: dict[str, Any]) -> list[object]:
    how = [source.get(key) for key in ("name", "format", "encoding", "document", "text_field")]
    if source.get("reason"):
        return [*how, "", f"({source['reason']})"]
    return [*how, "yes" if source["cached"] else "no", " ".join(source["tokens"])]
