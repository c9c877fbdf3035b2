"""`report.html`."""

from html import escape

from wordvec_tasks.query.release import Release
from wordvec_tasks.release.checks import Check


def render_report(release: Release, previous: Release | None, checks: list[Check]) -> str:
    statistics = escape(str(release.manifest.statistics))
    return f'<!doctype html><meta charset="utf-8"><title>{release.id}</title><pre>{statistics}</pre>'
