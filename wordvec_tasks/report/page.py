"""`report.html`: one file that needs no network, and whose size is bounded."""

from datetime import UTC, datetime

from wordvec_tasks.query.model import Model
from wordvec_tasks.release.check import Check
from wordvec_tasks.report.changes import Changes, diff, without_old_words
from wordvec_tasks.report.lookup import lookup, ranked_ids
from wordvec_tasks.report.plots import frequency_plots
from wordvec_tasks.report.tables import change_tables, checks_table, notes, omissions_table, statistics_table
from wordvec_tasks.report.templates import template
from wordvec_tasks.report.wordmap import word_maps
from wordvec_tasks.stages.graph import VECTORS, VOCABULARY

_WORDS_ON_THE_MAP = 200


def render_report(
    release: Model,
    previous: Model | None,
    checks: list[Check],
    *,
    changes: Changes | None = None,
    built: datetime | None = None,
) -> str:
    """`changes` is `diff(previous, release)`, for a caller that has it already. `built` is now, unless it is given."""
    if previous and not changes and previous.id != release.id:
        changes = without_old_words(diff(previous, release))
    files, statistics = release.manifest.files, release.manifest.statistics
    explorer = {}
    if VOCABULARY in files and len(ranked := ranked_ids(release)):
        on_map = ranked[:_WORDS_ON_THE_MAP]
        explorer = {
            "plots": frequency_plots(release, statistics["tokens"]),
            "maps": word_maps(release, on_map) if VECTORS in files else (),
            "numbers": {id: number for number, id in enumerate(on_map.tolist())},
            "lookup": lookup(release, ranked),
        }
    return template("page.html").render(
        {"plots": [], "lookup": None} | explorer,
        manifest=release.manifest,
        built=(built or datetime.now(UTC)).astimezone(UTC),
        notes=notes(statistics, release.manifest.sources),
        failed=[check for check in checks if not check.passed],
        statistics=statistics_table(statistics),
        checks=checks_table(checks),
        omissions=omissions_table(statistics),
        changes=change_tables(changes) if changes else [],
    )
