import copy
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

from wordvec_tasks import WordvecError, analyze, diff, diff_words, open_release, read_documents
from wordvec_tasks.export.formats import FORMATS

TEXTS = ["The cat sat on the mat", "A dog sat on a log"]
LISTS = [["New York", "is", "BIG", "!"], [], ["a\nb", " ", "ｃａｔ", "&amp;", "", "New York"], ["我们喜欢", "is"]]


def test_every_form_of_input_gives_the_same_corpus(tmp_path):
    frame = pd.DataFrame({"stars": [1, 2, 3], "shop": ["north", "east", "west"], "said": [TEXTS[0], None, TEXTS[1]]})
    frame.to_csv(file := tmp_path / "a.csv", index=False)
    expected = analyze(TEXTS).ids.tolist()
    tables = pa.Table.from_pandas(frame), read_documents(file), pa.table({"document": [0, 1], "text": TEXTS})
    tables += pa.table({"document": ["x", "y"], "text": TEXTS}), pd.Series([file])
    for form in frame, frame["said"], iter(TEXTS), np.array(TEXTS), file, tmp_path, tmp_path.glob("*.csv"), *tables:
        model = analyze(form)
        assert model.ids.tolist() == expected
        assert model.contexts("dog")[0].line == TEXTS[1]
    assert "north" in analyze(frame, overrides={"ingest.text_field": "shop"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (__file__, r"names a file.*Path\("),
        ([__file__], "names a file"),
        (pd.Series([Path(__file__), __file__]), "names a file"),
        ([["\ud800"]], "surrogate"),
        (pd.DataFrame(), "no text"),
        (str(Path(__file__).parent), "names a folder"),
        (Path("missing.txt"), "missing.txt"),
        (pd.DataFrame({"one": TEXTS, "two": TEXTS}), "'one', 'two'"),
        (["a b", ["c"]], "one form"),
        ([[1, 2]], "int, not str"),
        ({"a": "b"}, "not dict"),
        ([], "no text"),
        (["..."], "no tokens"),
    ],
)
def test_input_that_would_be_misread_is_refused(text, message):
    with pytest.raises(WordvecError, match=message):
        analyze(text)


def test_a_name_in_the_home_folder_is_refused_too(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "a.txt").write_text("the cat")
    with pytest.raises(WordvecError, match="names a file"):
        analyze("~/a.txt")
    assert "cat" in analyze(Path("~/a.txt"))


def test_joined_tables_keep_their_documents_apart(tmp_path):
    for name, text in zip("ab", TEXTS, strict=True):
        (tmp_path / name).write_text(text)
    joined = analyze(pa.concat_tables(read_documents(tmp_path / name) for name in "ab"))
    assert (joined.cooccurrence != analyze(TEXTS).cooccurrence).nnz == 0


def test_ids_cannot_be_extended_without_a_workspace():
    with pytest.raises(WordvecError, match="needs a workspace"):
        analyze(TEXTS, overrides={"vocabulary.extend": "latest"})


def test_lists_of_tokens_are_kept_as_they_are():
    tokens = [token for tokens in LISTS for token in tokens if token]
    for form in LISTS, pd.DataFrame({"n": range(4), "cut": LISTS}):
        model = analyze(form, "textbook")
        assert model.decode(model.ids) == tokens
    assert model.cooccurrence_table("New York", ["is", "&amp;", "我们喜欢"]).to_numpy().tolist() == [[1, 1, 0]]
    assert [found.match for found in model.contexts("New York")] == ["New York"] * 2
    assert [term.phrase for term in analyze([["Big", "Apple"], ["x"]] * 20).phrases()] == ["Big Apple"]
    with pytest.raises(WordvecError, match=r"preprocess\.lowercase cannot apply"):
        analyze(LISTS, overrides={"preprocess.lowercase": True})


def test_the_id_follows_the_text_and_the_settings_alone():
    model = analyze(TEXTS)
    assert repr(model) == f"<Release {(id := model.id)}: 2 documents, 12 tokens, 9 ids>"
    model.most_similar("cat")
    assert model.id == id == analyze(TEXTS, overrides={"execution.workers": 1}).id
    assert len({id, analyze(TEXTS[:1]).id, analyze(TEXTS, overrides={"vectors.dimensions": 2}).id}) == 3


def test_a_copy_outlives_its_original_and_builds_the_rest(tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("\n".join(TEXTS))
    (tmp_path / "stop.txt").write_text("on\n")
    model = analyze(tmp_path / "a.txt", overrides={"preprocess.stopwords": tmp_path / "stop.txt"})
    early, deep = pickle.dumps(model), copy.deepcopy(model)
    vectors, late, id = np.array(model.vectors), pickle.dumps(model), model.id
    del model
    for name in "a.txt", "stop.txt":
        (tmp_path / name).unlink()
    for other in deep, pickle.loads(early), pickle.loads(late):
        np.testing.assert_array_equal(other.vectors, vectors)
        assert (other.id, len(other.batches()), len(other.manifest.sources)) == (id, 1, 1)

    monkeypatch.setattr("wordvec_tasks.api.on_demand.pipeline_digest", lambda: "a later version")
    np.testing.assert_array_equal(pickle.loads(late).vectors, vectors)
    with pytest.raises(WordvecError, match="other versions"):
        pickle.loads(early).most_similar("cat")


@pytest.mark.parametrize("text", [TEXTS, LISTS])
def test_a_saved_workspace_verifies_and_reproduces(text, server, tmp_path):
    from wordvec_flows import reproduce
    from wordvec_tasks import load_settings
    from wordvec_tasks.release.paths import Workspace
    from wordvec_tasks.workspace.promoting import verify

    model, folder = analyze(text), tmp_path / "saved"
    earlier = analyze("other words").save(folder)
    assert model.save(folder).id == model.save(folder).id == open_release(folder).id == model.id
    assert open_release(folder, "previous").id == earlier.id
    assert verify(Workspace(folder), model.id) == []
    assert list(pd.read_parquet(folder / "latest/documents").columns)[:3] == ["document", "source", "text"]
    assert folder.stat().st_mode & 0o077 == 0
    found = reproduce(load_settings(overrides={"workspace": folder}), "latest")
    assert (found.different, set(found.identical)) == ([], set(model.manifest.files))


def test_a_run_continues_from_a_saved_release_and_is_then_left_alone(build, tmp_path):
    saved = analyze(TEXTS).save(tmp_path / "artifacts")
    grown = build("\n".join(["zebra zebra zebra", *TEXTS]), {"vocabulary.extend": "latest"})
    assert grown.words == [*saved.words, "zebra"]
    with pytest.raises(WordvecError, match="another folder"):
        analyze(TEXTS).save(tmp_path / "artifacts")
    assert open_release(tmp_path / "artifacts").id == grown.id


def test_the_folder_is_private_and_goes_with_the_object_or_after_a_kill(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    model = analyze(TEXTS)
    (folder,) = tmp_path.iterdir()
    assert folder.stat().st_mode & 0o077 == 0
    program = (
        "import os; from wordvec_tasks.api.scratch import Scratch; held = Scratch()\n"
        "if not os.fork(): del held; os._exit(0)\n"
        "os.wait(); os.kill(os.getpid(), 9)"
    )
    killed = subprocess.run([sys.executable, "-c", program], env=os.environ | {"TMPDIR": str(tmp_path)})
    assert (killed.returncode, len(list(tmp_path.iterdir()))) == (-signal.SIGKILL, 2)
    analyze(TEXTS)
    assert list(tmp_path.iterdir()) == [folder]
    assert model.most_similar("cat")
    del model
    assert list(tmp_path.iterdir()) == []


def test_exports_and_diffs_build_what_they_need(labelled, stored, tmp_path):
    fresh = pickle.dumps(analyze(labelled[0], overrides={"vectors.dimensions": 20, "similarity.min_count": 5}))
    for format in FORMATS:
        ours = pickle.loads(fresh).export(format, tmp_path / f"analyzed-{format}")
        theirs = stored.export(format, tmp_path / f"stored-{format}")
        assert [file.read_bytes() for file in ours] == [file.read_bytes() for file in theirs]
    assert diff(pickle.loads(fresh), stored).meanings == diff(stored, stored).meanings
    assert diff(pickle.loads(fresh), stored).notes == diff(stored, stored).notes


def test_given_words_are_compared_across_corpora():
    old = analyze(["red apple pie", "red cherry pie", "new phone case"] * 10, "textbook")
    new = analyze(["new apple case", "red cherry pie", "new tablet case", "so on it goes"] * 10, "textbook")
    apple, cherry, phone = diff_words(old, new, ["Apple", "cherry", "phone"], top=1)
    assert (apple.before.neighbors, apple.after.neighbors, apple.overlap) == (["cherry"], ["tablet"], 0)
    assert (cherry.before.per_million, cherry.after.per_million) == (111_111.1, 76_923.1)
    assert (phone.before.collocates, phone.after, phone.overlap) == (["new"], None, None)
    with pytest.raises(KeyError, match="either release"):
        diff_words(old, new, "pear")


def test_a_diff_takes_places_and_shows_its_tables(stored):
    place = stored.reader.location
    assert diff_words(place, Path(place), "cook") == diff_words(stored, stored, ["cook"])
    html = diff(place, analyze([["<script>", "cook"]]))._repr_html_()
    assert "Words gained" in html
    assert "Sources: the same" not in html
    assert "&lt;script&gt;" in html


def test_the_command_takes_a_name_that_is_no_id_for_a_place(wordvec, stored):
    failed = wordvec("diff", stored.reader.location, "south")
    assert (failed.returncode, "south has no release" in failed.stderr) == (1, True)


def test_a_word_with_no_guess_is_not_plotted(stored):
    with pytest.raises(KeyError, match="no part of its spelling"):
        stored.plot(["cook", "жжж"], guess=True, ax=Figure().subplots())


def test_an_export_to_a_url_is_refused(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for format in "word2vec", "projector":
        with pytest.raises(WordvecError, match="URL"):
            stored.export(format, "memory://bucket/vectors")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("options", [{}, {"drop_last": True}, {"rank": 2, "world_size": 3, "start": 4}, {"start": 999}])
def test_batches_know_their_number(stored, options):
    assert len(stored.batches(100, **options)) == sum(1 for _ in stored.batches(100, **options))
    with pytest.raises(TypeError, match="no end"):
        len(stored.batches(cycle=True))


def test_tables_are_labelled():
    model = analyze("You say goodbye and I say hello.", "textbook")
    assert model.cooccurrence_table(["Say", "you"]).to_dict("index") == {
        "say": {"say": 0, "you": 1},
        "you": {"say": 1, "you": 0},
    }
    assert model.neighbors_table(["you", "say"], 2).loc["say", 2].tolist() == [".", 0.5, 1]


def test_a_plot_keeps_topics_apart(stored):
    axes = stored.plot(["cook", "kick"], neighbors=3, ax=Figure().subplots())
    points = {label.get_text(): np.array(label.xy) for label in axes.texts}
    assert len(points) == 8
    axes.figure.draw_without_rendering()
    boxes = [Text.get_window_extent(label) for label in axes.texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 8
    for word, other in ("cook", "kick"), ("kick", "cook"):
        for near, _ in stored.most_similar(word, 3):
            assert np.linalg.norm(points[near] - points[word]) < np.linalg.norm(points[near] - points[other])


def test_words_stay_text_on_display(tmp_path):
    model = analyze([["<script>", r"$\oops$"]])
    assert "&lt;script&gt;" in model._repr_html_()
    assert "vectors" not in model.manifest.stages
    model.plot(r"$\oops$", ax=Figure().subplots()).figure.savefig(tmp_path / "plot.png")
