import pytest
from scheduling.serving import PASSWORD
from watching import whole_latest

from wordvec_flows.parameters.stored import settings_for_run
from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.settings.load import settings_from

SIGNED = ["https://example.org/get?id=1&key=a", "https://example.org/get?id=2&key=b"]
SERVED = settings_from(
    {
        "ingest.sources": [SIGNED[0], "notes", "ftp://me:c@example.org/x", SIGNED[1]],
        "publish.to": "sftp://me:d@example.org/out",
        "execution": {"engine": "dask", "address": "tls://me:e@example.org:8786"},
    }
)


def with_sources(*sources):
    return settings_for_run(SERVED.model_dump(), {"ingest": {"sources": list(sources)}})


def test_stored_settings_get_every_credential_back():
    stored = SERVED.model_dump(mode="json")
    assert "me:" not in str(stored) and "key=" not in str(stored)
    assert settings_for_run(SERVED.model_dump(), stored) == SERVED


def test_sources_can_be_added_and_removed_and_the_rest_is_as_served():
    settings = with_sources("new", "ftp://***@example.org/x")
    assert settings.ingest.sources == ("new", "ftp://me:c@example.org/x")
    assert settings.publish == SERVED.publish


@pytest.mark.parametrize(
    "source", ["ftp://***@example.net/x", "https://example.org/get?***", "sftp://***@example.org/out"]
)
def test_credentials_go_to_no_other_place_and_are_never_guessed(source):
    with pytest.raises(SettingsError, match=r"ingest\.sources: cannot tell"):
        with_sources(source)


@pytest.mark.slow
def test_no_credential_reaches_the_history_or_the_output(start, site, tmp_path):
    signed, broken = (f"http://127.0.0.1:{site.server_port}/{name}.txt?key={PASSWORD}" for name in ("corpus", "broken"))
    served = start(
        *("serve", site.url, signed, broken, "--set", "execution.retries=1", "--debug"),
        env={"AWS_SECRET_ACCESS_KEY": PASSWORD},
    )
    hidden = served.deployment["parameters"]["settings"]["ingest"]["sources"]
    assert served.ending(served.ask())["type"] == "FAILED"
    for source in hidden[:2]:
        assert served.ending(served.ask({"ingest": {"sources": [source]}}))["type"] == "COMPLETED"
    assert served.api("POST", "logs/filter", limit=9)
    served.process.terminate()
    served.process.wait(30)

    whole_latest(tmp_path / "artifacts")
    assert PASSWORD not in served.output
    assert [file for file in tmp_path.rglob("*") if file.is_file() and PASSWORD.encode() in file.read_bytes()] == []


@pytest.mark.slow
def test_a_wrong_setting_fails_the_run_and_a_typed_password_does_not_stay(start, site, write, server):
    served = start("serve", "in", server=server)
    state = served.ending(served.ask({"skipgram": {"num_skips": 7}}))
    assert (state["type"], "num_skips" in state["message"]) == ("FAILED", True)

    id = served.ask({"ingest": {"sources": [site.url]}})
    assert served.ending(id)["type"] == "COMPLETED"
    assert PASSWORD not in str(served.api("GET", f"flow_runs/{id}"))
