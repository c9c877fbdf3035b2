import re

import pytest
from pydantic import ValidationError

from wordvec_tasks import Settings, load_settings
from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.core.urls import redact
from wordvec_tasks.settings.load import all_fields, parse_overrides, settings_from
from wordvec_tasks.settings.template import settings_template
from wordvec_tasks.stages.graph import stages_needed


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def from_command_line(*assignments):
    return settings_from(parse_overrides(assignments))


def test_each_layer_wins_over_the_one_before(tmp_path):
    (tmp_path / "wordvec.toml").write_text("cooccurrence.window = 2\n[vocabulary]\nsize = 9\n")
    settings = load_settings(preset="textbook", overrides={"vocabulary.size": 7})
    assert (settings.seed, settings.vocabulary.unk, settings.cooccurrence.window, settings.vocabulary.size) == (
        0,
        "",
        2,
        7,
    )


def test_values_on_the_command_line_need_no_quotes_and_text_stays_text():
    settings = from_command_line(
        "vocabulary.extend=012345678e12",
        "vocabulary.unk=<unk>",
        "ingest.text_field=2024",
        "preprocess.lowercase=false",
        r"preprocess.remove=\d+",
        "ingest.sources=['a', 'b']",
        "skipgram.subsample=1e-4",
        "execution.memory=512MB",
        "checks.max_token_drop=none",
    )
    assert (settings.vocabulary.extend, settings.vocabulary.unk) == ("012345678e12", "<unk>")
    assert (settings.ingest.text_field, settings.ingest.sources) == ("2024", ("a", "b"))
    assert (settings.preprocess.lowercase, settings.preprocess.remove) == (False, (r"\d+",))
    assert (settings.skipgram.subsample, settings.execution.memory) == (1e-4, 512 * 10**6)
    assert settings.checks.max_token_drop is None


def test_a_pattern_that_starts_with_a_bracket_is_a_pattern():
    assert from_command_line("preprocess.remove=[0-9]+").preprocess.remove == ("[0-9]+",)


@pytest.mark.parametrize(
    ("assignment", "named"),
    [
        ("cooccurrence.windw=2", "did you mean cooccurrence.window"),
        ("vector_size=2", "did you mean vectors.dimensions"),
        ("window=2", "cooccurrence.window or skipgram.window"),
        ("cooccurrence.window=0", "cooccurrence.window"),
        ("cooccurrence.direction=up", "'both', 'left' or 'right'"),
        ("vocabulary.size=1", "size"),
        ("skipgram.num_skips=3", "batch_size"),
        ("skipgram.subsample=nan", "skipgram.subsample"),
        ("execution.memory=lots", "execution.memory"),
        ("execution.address=tcp://127.0.0.1:1", "engine"),
        ("schedule.cron=daily", "schedule.cron"),
        ("schedule.timezone=Mars/Olympus", "schedule.timezone"),
        ("workspace=s3://bucket", "publish.to"),
        ("publish.to=artifacts", "the workspace itself"),
        ("seed", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_named(assignment, named):
    with pytest.raises(SettingsError, match=re.escape(named)):
        from_command_line(assignment)


def test_settings_are_frozen():
    with pytest.raises(ValidationError):
        Settings().vocabulary.size = 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_file_is_read_however_it_was_saved_and_its_paths_start_from_its_folder(tmp_path, encoding):
    (tmp_path / "jobs").mkdir()
    text = "# 酒店评论的设置文件\r\n[ingest]\r\nsources = ['评论.csv', 'https://example.org/a']\r\n"
    (tmp_path / "jobs/a.toml").write_bytes(text.encode(encoding))
    assert load_settings("jobs/a.toml").ingest.sources == ("jobs/评论.csv", "https://example.org/a")


def test_the_template_lists_every_default_and_reads_back(tmp_path):
    uncommented = re.sub(r"(?m)^# (\w+ = )", r"\1", settings_template({}))
    (tmp_path / "wordvec.toml").write_text(uncommented, "utf-8")
    assert load_settings() == Settings()
    assert len(re.findall(r"(?m)^\w+ = ", uncommented)) == len(all_fields())
    assert all(field.description for field in all_fields().values())


def test_only_adds_what_a_stage_needs():
    def needed(name, space):
        return [stage.name for stage in stages_needed([name], settings_from({"similarity.space": space}))]

    assert needed("skipgram", "vectors") == ["ingest", "preprocess", "vocabulary", "encode", "skipgram"]
    assert "vectors" in needed("similarity", "vectors")
    assert "vectors" not in needed("similarity", "counts")


@pytest.mark.parametrize(
    "url",
    [
        "https://me:SECRET@host/a",
        "https://host/a?sig=SECRET",
        "az://box/a?sig=SECRET",
        "zip://*::ftp://me:a@SECRET@host/a",
        "s3://key:ab/SECRET@bucket/a",
    ],
)
def test_no_printed_form_of_the_settings_holds_a_credential(url):
    settings = settings_from({"ingest.sources": url, "publish.to": url})
    assert settings.ingest.sources == (url,)
    assert "SECRET" not in f"{settings} {settings!r} {settings.model_dump_json()} {redact(f'cannot reach {url}.')}"
