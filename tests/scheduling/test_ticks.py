import shutil
import time
from datetime import UTC, datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import httpx
import pytest
from scheduling.serving import MORE, TEXT
from watching import eventually, processes_in, whole_latest

from wordvec_tasks import open_release

OFTEN = "--set", "schedule.interval=1"


@pytest.mark.slow
def test_ticks_follow_the_corpus_and_hold_back_a_truncated_one(start, write, tmp_path):
    workspace = tmp_path / "artifacts"
    served = start("serve", "in", *OFTEN, "--set", "vocabulary.extend=latest")
    served.says("is latest")
    first = list(open_release(workspace).words)

    write(TEXT + MORE)
    eventually(lambda: "badger" in open_release(workspace).words)
    second = whole_latest(workspace)
    assert list(open_release(workspace).words)[: len(first)] == first

    write(TEXT[:40])
    served.says("is held")
    assert whole_latest(workspace) == second

    runs = served.runs("COMPLETED", "FAILED")
    assert [run["state_type"] for run in (runs[0], runs[-1])] == ["COMPLETED", "FAILED"]
    assert all("auto-scheduled" in run["tags"] for run in runs)
    assert all(earlier["end_time"] <= later["start_time"] for earlier, later in pairwise(runs))
    # Ticks come several times as fast as runs end.
    served.says("missed tick")
    assert all(line[:2] == "20" for line in served.output.splitlines()[3:])

    served.process.terminate()
    assert served.process.wait(30) == 0
    assert processes_in(tmp_path) == []


@pytest.mark.slow
def test_a_rollback_holds_every_served_run_and_shows_until_it_ends(start, write, server, wordvec, tmp_path):
    def page():
        deployment = served.api("GET", f"deployments/{served.deployment['id']}")
        return deployment["tags"], deployment["description"].startswith("A rollback holds")

    workspace = tmp_path / "artifacts"
    served = start("serve", "in", server=server)
    assert served.ending(served.ask())["type"] == "COMPLETED"
    good = whole_latest(workspace)
    write(TEXT + MORE)
    assert served.ending(served.ask())["type"] == "COMPLETED"
    newer = whole_latest(workspace)

    assert wordvec("promote", good).returncode == 0
    served.says("A rollback holds publication")
    assert page() == (["held-by-rollback"], True)
    state = served.ending(served.ask())
    assert (state["type"], "is held" in state["message"], whole_latest(workspace)) == ("COMPLETED", True, good)

    assert wordvec("promote", newer).returncode == 0
    served.says("no longer holds")
    assert page() == ([], False)


@pytest.mark.slow
def test_ticks_missed_while_serve_was_down_make_one_run_with_the_new_settings(start, write, server, tmp_path):
    earlier = start("serve", "in", *OFTEN, server=server)
    earlier.process.terminate()
    earlier.process.wait(30)

    def overdue():
        time.sleep(0.5)
        due = (datetime.fromisoformat(run["expected_start_time"]) for run in earlier.runs("SCHEDULED"))
        return sum(moment < datetime.now(UTC) for moment in due)

    eventually(lambda: overdue() >= 10)
    # The month after next: not soon, yet within the 100 days that Prefect plans ahead.
    yearly = f"schedule.cron=30 4 1 {(datetime.now().month + 1) % 12 + 1} *"
    served = start("serve", "in", "--set", yearly, "--set", "schedule.timezone=Asia/Shanghai", server=server)
    served.says("missed ticks skipped")
    assert served.deployment["id"] == earlier.deployment["id"]
    assert overdue() == 0
    assert len(served.runs("PENDING", "RUNNING", "COMPLETED")) == 1
    assert open_release(tmp_path / "artifacts").manifest.settings["schedule"]["timezone"] == "Asia/Shanghai"

    [tick, *_] = eventually(lambda: served.runs("SCHEDULED"))
    local = datetime.fromisoformat(tick["expected_start_time"]).astimezone(ZoneInfo("Asia/Shanghai"))
    assert (local.day, local.hour, local.minute) == (1, 4, 30)


@pytest.mark.slow
def test_a_schedule_paused_in_the_ui_stays_paused(start, write, server):
    earlier = start("serve", "in", "--set", "schedule.cron=0 3 * * *", server=server)
    deployment = earlier.deployment
    earlier.api("PATCH", f"deployments/{deployment['id']}/schedules/{deployment['schedules'][0]['id']}", active=False)
    earlier.process.terminate()
    earlier.process.wait(30)
    assert "paused" in start("serve", "in", "--set", "schedule.cron=0 4 * * *", server=server).output


@pytest.mark.slow
def test_each_workspace_has_a_deployment_of_its_own(start, write, server, wordvec, tmp_path):
    original = start("serve", "in", "-w", "one/artifacts", server=server)
    again = wordvec("serve", "in", "-w", "one/artifacts", server=server)
    assert (again.returncode, "served already" in again.stderr) == (1, True)

    shutil.copytree(tmp_path / "one", tmp_path / "two")
    copy = start("serve", "in", "-w", "two/artifacts", server=server)
    assert copy.deployment["id"] != original.deployment["id"]
    assert original.ending(original.ask())["type"] == "COMPLETED"
    assert [path.parts[-3] for path in tmp_path.glob("*/artifacts/latest")] == ["one"]

    copy.process.terminate()
    copy.process.wait(30)
    (tmp_path / "two").rename(tmp_path / "three")
    assert start("serve", "in", "-w", "three/artifacts", server=server).deployment["id"] == copy.deployment["id"]


@pytest.mark.slow
def test_schedules_from_the_ui_stay_until_the_settings_own_changes(start, write, server):
    def restart(earlier, cron):
        earlier.process.terminate()
        earlier.process.wait(30)
        served = start("serve", "in", "--set", f"schedule.cron={cron}", server=server)
        return served, sorted((old["schedule"]["cron"], old["parameters"]) for old in served.deployment["schedules"])

    served = start("serve", "in", "--set", "schedule.cron=0 3 1 1 *", server=server)
    schedules, own = f"deployments/{served.deployment['id']}/schedules", served.deployment["schedules"][0]["id"]
    served.api("PATCH", f"{schedules}/{own}", schedule={"cron": "0 5 1 1 *"})
    added = {"schedule": {"cron": "0 6 1 1 *"}, "parameters": {"settings": {"seed": 1}}}
    httpx.post(f"{served.address}/api/{schedules}", json=[added], auth=served.auth, timeout=60).raise_for_status()

    served, rules = restart(served, "0 3 1 1 *")
    assert rules == [("0 5 1 1 *", {}), ("0 6 1 1 *", added["parameters"])]
    assert "at 0 5 1 1 *" in served.output
    served, rules = restart(served, "0 4 1 1 *")
    assert rules == [("0 4 1 1 *", {})]
    assert "replaces the schedules" in served.output
