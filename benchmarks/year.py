"""A year of nightly refreshes: `python benchmarks/year.py DAYS WORD_PAIRS`.

DAYS is a folder with a file for each day, whose names sort by date. The corpus grows for a while, and is then a rolling
window of days. On the way it is ruined in four ways, rolled back, and grown by half in one night, and runs are killed.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from wordvec_flows import prefect_server, refresh
from wordvec_flows.outcome import HeldBackError
from wordvec_tasks import Release, analyze, load_settings, open_release, read_documents
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.report.frequency import most_frequent, shared_ids
from wordvec_tasks.report.likeness import neighbor_overlap
from wordvec_tasks.workspace.history import resolve
from wordvec_tasks.workspace.promoting import promote, verify

# What happens, at which share of the year, and for how many nights.
EVENTS = {
    "error line": (0.1, 1),
    "hexadecimal": (0.2, 1),
    "losing 45%": (0.3, 10),
    "other sources": (0.65, 1),
    "rollback": (0.7, 3),
    "growth by half": (0.85, 1),
}
KILLS = 0.15, 0.8, 0.95


@dataclass
class Year:
    false_alarms: list[str] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)
    held: int = 0
    kills: int = 0
    named: dict[int, str] = field(default_factory=dict)
    renamed_ids: int = 0
    nightly_cosines: list[float] = field(default_factory=list)
    rows: list[dict[str, object]] = field(default_factory=list)


def replay(days: list[Path], pairs: Path, folder: Path, nights: int, window: int, chosen: dict[str, object]) -> Year:
    corpus, workspace, year = folder / "corpus", Workspace(folder / "artifacts"), Year()
    values = {"workspace": workspace.root, "ingest.sources": corpus, "publish.keep": 3, **chosen}
    plan = {round(share * nights) + n: (event, n) for event, (share, length) in EVENTS.items() for n in range(length)}
    first, seconds, extra = None, [], 0
    for night in range(nights):
        event, step = plan.get(night, ("", 0))
        extra += window // 2 * (event == "growth by half")
        end = window + night
        write_corpus(corpus, days[max(window // 2, end - window) - extra : end], event, step)
        tonight = values | ({"vocabulary.extend": "latest"} if night == 0 else {})
        if event == "other sources":
            (folder / "other.txt").write_text("just three tokens")
            tonight |= {"ingest.sources": folder / "other.txt"}
        if night in [round(share * nights) for share in KILLS]:
            year.kills += kill_a_run(workspace, tonight)

        began = time.process_time()
        try:
            outcome = refresh(load_settings(overrides=tonight), override_rollback=(event, step) == ("rollback", 2))
        except HeldBackError as error:
            outcome = error.outcome
        seconds.append(time.process_time() - began)

        # The first loss of 45% is within the documented limit. The spam is too slight for a gate: a person finds it.
        is_ruin = event in ("error line", "hexadecimal", "other sources") or (event == "losing 45%" and step > 0)
        must_wait = is_ruin or (event, step) == ("rollback", 1)
        year.held += bool(outcome.held)
        if bool(outcome.held) != must_wait:
            (year.missed if must_wait else year.false_alarms).append(f"night {night + 1} {event}: {outcome.held}")
        made = open_release(workspace.root, outcome.release)
        year.renamed_ids += sum(year.named.setdefault(id, word) != word for id, word in enumerate(made.words) if word)
        if night and not (event or outcome.held):
            year.nightly_cosines.append(outcome.statistics["alignment"]["parent_cosine"])
        if (event, step) == ("rollback", 0):
            with workspace.lock():
                promote(workspace, resolve(workspace, "previous"))
        first = first or open_release(shutil.copytree(workspace.latest, folder / "first"))
        if night in (0, *(round(share * nights) for share in (0.08, 0.25, 0.6, 0.82)), nights - 1):
            row = measure(open_release(workspace.root), first, corpus, pairs, chosen) | disk(workspace, corpus)
            year.rows.append({"night": night + 1, **row, "CPU s": round(float(np.median(seconds[-9:])), 2)})
            print(year.rows[-1], file=sys.stderr, flush=True)
        del made
    return year


def write_corpus(folder: Path, days: list[Path], event: str, step: int) -> None:
    texts = {day.name: day.read_text("utf-8") for day in days}
    draw = random.Random(0).getrandbits
    for name, text in texts.items():
        if event == "error line":
            texts[name] = "Error 503: the service is not available\n" * (len(text.encode()) // 40)
        elif event == "hexadecimal":
            texts[name] = "\n".join(
                " ".join(f"{draw(32):x}" for _ in range(20)) for _ in range(len(text.encode()) // 130)
            )
        elif event == "losing 45%":
            texts[name] = text[: round(len(text) * 0.55 ** (step + 1))]
    if event == "rollback" and step < 2:
        texts["spam.txt"] = "cheap watches here\n" * 30
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")


def kill_a_run(workspace: Workspace, values: dict[str, object]) -> bool:
    """Kill it once it has stored something. Returns whether it was still running then."""
    from prefect.settings import get_current_settings

    before = set(workspace.store.records.iterdir())
    command = [
        Path(sys.executable).with_name("wordvec"),
        "run",
        *(f"--set={key}={value}" for key, value in values.items()),
    ]
    environment = os.environ | get_current_settings().to_environment_variables(exclude_unset=True)
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None and len(set(workspace.store.records.iterdir()) - before) < 4:
            time.sleep(0.01)
        was_running = run.poll() is None
        run.kill()
    if problems := verify(workspace, resolve(workspace, None)):
        raise SystemExit(f"a kill damaged latest: {problems}")
    return was_running


def measure(
    release: Release, first: Release, corpus: Path, pairs: Path, chosen: dict[str, object]
) -> dict[str, object]:
    cold = analyze(read_documents(corpus), overrides=chosen)
    old_ids, new_ids = shared_ids(first, release)
    frequent = np.isin(old_ids, most_frequent(first, 2000))
    then, now = first.vectors[old_ids[frequent]], release.vectors[new_ids[frequent]]
    cosines = (then * now).sum(axis=1) / np.linalg.norm(then, axis=1) / np.linalg.norm(now, axis=1)
    ours, theirs = (each.manifest.statistics["vocabulary"] for each in (release, cold))
    upper_half = cold.words[: len(cold.words) // 2]
    return {
        "tokens": release.manifest.statistics["tokens"],
        "ids": ours["size"],
        "UNK rate (cold)": f"{ours['unk_rate']:.2%} ({theirs['unk_rate']:.2%})",
        "upper half without an id": sum(word not in release.word_to_id for word in upper_half),
        "Spearman (cold)": "{:.3f} ({:.3f})".format(*(each.evaluate(pairs).spearman for each in (release, cold))),
        "cold neighbours kept": f"{neighbor_overlap(cold, release):.0%}",
        "cosine with night 1": round(float(np.median(cosines)), 3),
    }


def disk(workspace: Workspace, corpus: Path) -> dict[str, object]:
    def megabytes(*folders: Path) -> float:
        files = {(found := file.stat()).st_ino: found.st_size for folder in folders for file in folder.rglob("*")}
        return round(sum(files.values()) / 1e6, 1)

    kept = megabytes(workspace.store.root, workspace.releases)
    return {
        "text MB": megabytes(corpus),
        "releases and cache MB": kept,
        "status MB": megabytes(workspace.statuses),
        "run history MB": megabytes(workspace.history),
    }


def main() -> None:
    from measuring import print_header, print_row

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("days", type=Path)
    parser.add_argument("word_pairs", type=Path)
    for name, default in {"nights": 365, "window": 60, "size": 10_000, "dimensions": 100}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    days = sorted(day for day in options.days.iterdir() if day.stem[0].isdigit())
    chosen = {"vocabulary.size": options.size, "vectors.dimensions": options.dimensions}
    with tempfile.TemporaryDirectory() as scratch, prefect_server(Path(scratch, "artifacts")):
        year = replay(days, options.word_pairs, Path(scratch), options.nights, options.window, chosen)
    print_header(*year.rows[0])
    for row in year.rows:
        print_row(list(row.values()))
    print(f"\nHeld: {year.held}. Kills: {year.kills}. Ids that named a second word: {year.renamed_ids}.")
    print(f"False alarms: {year.false_alarms or 'none'}. Missed ruin: {year.missed or 'none'}.")
    median, least = np.median(year.nightly_cosines), min(year.nightly_cosines)
    print(f"Cosine with the night before: median {median:.3f}, least {least:.3f}.")


if __name__ == "__main__":
    main()
