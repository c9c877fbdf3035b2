"""`report.html`: one file that needs no network, and whose size does not grow with the corpus."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from wordvec_tasks.compute.arrays import Longs
from wordvec_tasks.query.model import Model
from wordvec_tasks.release.check import Check
from wordvec_tasks.report.changes import Changes, diff
from wordvec_tasks.report.frequency import most_frequent
from wordvec_tasks.report.plots import frequency_plots
from wordvec_tasks.report.tables import change_tables, checks_table, omissions_table, shown, statistics_table
from wordvec_tasks.report.wordmap import word_map
from wordvec_tasks.stages.graph import NEIGHBORS, VECTORS, VOCABULARY

_WORDS_ON_THE_MAP = 200
_WORDS_TO_LOOK_UP = 2_000
_NEIGHBORS_EACH = 10
_LONGEST_WORD = 40


def render_report(
    release: Model, previous: Model | None, checks: list[Check], *, changes: Changes | None = None
) -> str:
    """`changes` is `diff(previous, release)`, for a caller that has it already."""
    if previous and not changes and previous.id != release.id:
        changes = diff(previous, release)
    files, statistics = release.manifest.files, release.manifest.statistics
    plots, atlas, lookup = [], None, None
    if VOCABULARY in files and len(frequent := most_frequent(release, _WORDS_TO_LOOK_UP)):
        plots = frequency_plots(release, statistics["tokens"])
        atlas = word_map(release, frequent[:_WORDS_ON_THE_MAP]) if VECTORS in files else None
        lookup = _lookup(release, frequent) if NEIGHBORS in files else None
    return _template().render(
        manifest=release.manifest,
        failed=[check for check in checks if not check.passed],
        statistics=statistics_table(statistics),
        checks=checks_table(checks),
        omissions=omissions_table(statistics),
        changes=change_tables(changes) if changes else [],
        plots=plots,
        map=atlas,
        lookup=lookup,
    )


def _lookup(release: Model, ids: Longs) -> dict[str, object]:
    """What `page.js` reads. Words are spelled once, by id, and cosines are in hundredths."""
    entries = []
    for id in ids.tolist():
        near, scores = (column.tolist() for column in release.stored_neighbors(id, _NEIGHBORS_EACH))
        entries.append((id, int(release.counts[id]), near, [round(100 * score) for score in scores]))
    named = {id for word, _, near, _ in entries for id in (word, *near)}
    return {"words": {id: shown(release.words[id], _LONGEST_WORD) for id in named}, "entries": entries}


@cache
def _template() -> Template:
    pages = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["shown"] = shown
    pages.policies["json.dumps_kwargs"] = {"sort_keys": True, "ensure_ascii": False, "separators": (",", ":")}
    return pages.get_template("page.html")
