"""All that the command `gc` does, and whether deleted text is gone afterwards. A scheduled run does less."""

from dataclasses import dataclass

from wordvec_tasks.core.errors import WordvecError
from wordvec_tasks.release.mirror import Mirror
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.workspace.exporting import stale_exports
from wordvec_tasks.workspace.garbage import Collected, collect_garbage
from wordvec_tasks.workspace.mirror_upkeep import Pruned, prune_mirror
from wordvec_tasks.workspace.policies import Policies
from wordvec_tasks.workspace.purging import older_releases, purge_caches
from wordvec_tasks.workspace.runs import noted_runs
from wordvec_tasks.workspace.status import statuses_of_format_1

from .server.scrubbing import remove_pickled_errors, scrub_history

_NAMES_SHOWN = 3


@dataclass(frozen=True)
class Purged(Collected):
    mirror: Pruned | None
    mirror_error: str | None
    incomplete: list[str]
    """Why text that the last run no longer found may still be somewhere. It is empty if none is."""


def purge(workspace: Workspace, policies: Policies, keep: int | None, mirror: bool) -> Purged:
    """The caller holds the workspace's lock."""
    collected = collect_garbage(workspace, keep, policies.extend)
    reasons = older_releases(workspace, collected, policies.extend)
    # Nothing tells which runs made the releases of version 0.1.0, so the history waits until those are gone.
    if not statuses_of_format_1(workspace):
        reasons += scrub_history(workspace, [run for id, run in noted_runs(workspace) if id in collected.kept])
    remove_pickled_errors()

    pruned = failure = None
    if mirror and policies.mirror:
        try:
            pruned = prune_mirror(workspace, Mirror(policies.mirror_with_login()), policies.include)
            reasons += _left_on_mirror(pruned, workspace)
        except WordvecError as error:
            failure = str(error)
            reasons.append("The mirror could not be pruned.")
    elif policies.mirror:
        reasons.append(f"The mirror at {Mirror(policies.mirror)} was not pruned. Add --mirror.")
    reasons += [
        f"The export {target} holds an older release. Export it again with a run, or delete it."
        for target in stale_exports(workspace)
    ]
    reasons += purge_caches(workspace, pruned.removed if pruned else [])
    return Purged(**vars(collected), mirror=pruned, mirror_error=failure, incomplete=reasons)


def _left_on_mirror(pruned: Pruned, workspace: Workspace) -> list[str]:
    reasons = []
    if pruned.latest not in (None, workspace.latest_id()):
        reasons.append(f"The mirror's latest is still {pruned.latest}. Update it with `wordvec promote latest`.")
    if others := pruned.others:
        more = f" and {len(others) - _NAMES_SHOWN:,} more" if len(others) > _NAMES_SHOWN else ""
        reasons.append(
            f"The mirror holds {', '.join(others[:_NAMES_SHOWN])}{more}, which this workspace did not put there. "
            "Delete them yourself if they hold the text; --json lists them."
        )
    return reasons
