import tomllib

import pytest

from wordvec_flows.parameters.stored import given_values, settings_for_run, stored_form
from wordvec_flows.secrets import with_secrets
from wordvec_tasks import load_settings
from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.core.urls import conceal
from wordvec_tasks.settings.load import parse_overrides, settings_from
from wordvec_tasks.settings.template import settings_template

FILE = """
workspace = "live"
ingest.sources = ["sqlite:///reviews.db", "${env:DATA}/a"]
publish.to = "mirror"
[publish.exports]
word2vec = "out/vectors.txt"
glove = "ftp://me:pw@example.org/glove.txt"
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "wordvec.toml").write_text(FILE)
    return tmp_path / "wordvec.toml"


def test_paths_in_tables_and_database_urls_follow_the_file(file, tmp_path):
    settings = load_settings(file)
    assert settings.publish.exports["word2vec"] == str(tmp_path / "out/vectors.txt")
    assert settings.ingest.sources == (f"sqlite:///{tmp_path}/reviews.db", "${env:DATA}/a")


def test_a_layer_changes_only_the_entries_that_it_names(file):
    def exports(*assignments):
        return load_settings(file, overrides=parse_overrides(assignments)).publish.exports

    assert exports("publish.exports.word2vec=x") == {"word2vec": "x", "glove": "ftp://me:pw@example.org/glove.txt"}
    assert list(exports("publish.exports.word2vec=none")) == ["glove"]
    assert exports("publish.exports=none") == {}


def test_the_template_writes_a_table():
    written = tomllib.loads(settings_template({"publish.exports": {"word2vec": "a b.txt"}}))
    assert settings_from(written).publish.exports == {"word2vec": "a b.txt"}


def test_a_table_survives_a_deployment_with_its_credentials(file):
    served = load_settings(file)
    stored = stored_form(served)
    assert "me:pw" not in str(stored)
    stored["publish"]["exports"]["word2vec"] = "x"
    assert settings_for_run(given_values(served), stored).publish.exports == served.publish.exports | {"word2vec": "x"}


def test_a_trial_in_another_workspace_writes_no_mirror_and_no_export(file, tmp_path):
    served = load_settings(file)
    form = stored_form(served) | {"workspace": "trial"}
    for trial in load_settings(file, overrides={"workspace": "trial"}), settings_for_run(given_values(served), form):
        assert (trial.publish.to, trial.publish.exports) == (None, {})
    assert load_settings(file, overrides={"workspace": tmp_path / "live"}) == served
    assert load_settings(file, overrides={"workspace": "trial", "publish.to": "other"}).publish.to == "other"


@pytest.mark.parametrize(
    ("written", "used"),
    [
        ("postgresql://me:${env:X}@db/t?sslmode=require", "postgresql://me:a%2Fb%40c@db/t?sslmode=require"),
        ("https://example.org/a?key=${env:X}", "https://example.org/a?key=a%2Fb%40c"),
        ("https://example.org/a?${env:X}", "https://example.org/a?a/b@c"),
        ("/data/${env:X}/texts", "/data/a/b@c/texts"),
        ("${env:X}", "a/b@c"),
    ],
)
def test_a_named_value_is_stored_as_written_and_escaped_where_it_must_be(monkeypatch, written, used):
    monkeypatch.setenv("X", "a/b@c")
    settings = settings_from({"ingest.sources": written, "preprocess.remove": "[${env:X}]"})
    assert stored_form(settings)["ingest"]["sources"] == [written]
    assert (with_secrets(settings).ingest.sources, with_secrets(settings).preprocess) == ((used,), settings.preprocess)


def test_a_spelled_password_is_hidden_beside_a_named_value():
    assert conceal("ftp://me:pw@example.org/${env:X}") == "ftp://***@example.org/${env:X}"


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"ingest.sources": "https://example.org/${secret:token}/a"}, "would show in logs"),
        ({"ingest.sources": "${env:WORDVEC_TEST_UNSET}"}, "WORDVEC_TEST_UNSET is not set"),
        ({"workspace": "${env:HOME}"}, "workspace cannot hold"),
    ],
)
def test_a_named_value_that_cannot_be_used_is_refused(values, said):
    with pytest.raises(SettingsError, match=said):
        with_secrets(settings_from(values))
