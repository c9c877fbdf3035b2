import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest.settings import IngestSettings, require_table_settings_used

TEXTS = ["fine", "the soup was cold and late", "we sat by the window all evening"]


def rows(form, texts=TEXTS):
    return "".join(
        form.format(text=text, n=n + 1, label=("good", "bad", "mixed")[n % 3]) for n, text in enumerate(texts)
    )


@pytest.mark.parametrize("name", ["a.txt", "train"])
@pytest.mark.parametrize("form", ["{text}\t{n}\n", "__label__{label}\t{text}\n", "u{n}\t{text}\t2020-01-0{n}\n"])
def test_ids_and_labels_beside_a_tab_are_not_text(texts_of, name, form):
    assert texts_of(name, rows(form)) == TEXTS
    assert texts_of(name, rows(form), document="line") == rows(form).splitlines()


def test_the_cells_that_a_guessed_table_loses_are_counted(stage, save):
    [artifact] = stage.run(save("a.txt", rows("u{n}\t{text}\t2020-01-0{n}\n")))
    assert artifact.stats["dropped"] == {"other_cell": 6}


@pytest.mark.parametrize("terms", [("otter", "heron", "vole"), ("水獭", "苍鹭", "田鼠")])
def test_a_glossary_keeps_its_terms(texts_of, terms):
    lines = [f"{term}\tan animal that lives by the river" for term in terms]
    assert texts_of("a.txt", "\n".join(lines)) == lines


@pytest.mark.parametrize(
    "starts",
    [("ANN", "BOB", "ANN"), ("ham", "spam", "ham"), ("体育", "财经", "体育"), ("1\tcold", "2\tsoup", "3\tseat")],
)
def test_words_that_may_be_speakers_or_labels_need_a_setting(texts_of, starts):
    lines = [f"{start}\t{text}" for start, text in zip(starts, TEXTS, strict=True)]
    with pytest.raises(DataError, match=r"a\.txt has tabs.*ingest\.text_field.*ingest\.document"):
        texts_of("a.txt", "\n".join(lines))
    assert texts_of("a.txt", "\n".join(lines), document="line") == lines
    assert texts_of("a.txt", "\n".join(lines), text_field=lines[0].count("\t") + 1) == TEXTS


def test_a_header_shows_a_table_with_commas(texts_of):
    assert texts_of("a.txt", "id,review\n" + rows("{n},{text}\n")) == TEXTS


def test_chinese_labels_are_not_text(texts_of):
    texts = ["球队赢得了比赛", "银行下调了利率", "球迷非常高兴"]
    assert texts_of("a.tsv", "体育\t{}\n财经\t{}\n体育\t{}\n".format(*texts)) == texts
    assert texts_of("a.csv", "好评,不错\n差评,房间很小很吵\n") == ["不错", "房间很小很吵"]


@pytest.mark.parametrize(
    "form",
    ["\t{text} too\n", "{text} here\t{text} there\n", "{label}\t{label}\n", "{label}\tnoun\t{n}\n", "{text}, {n}\n"],
)
def test_other_tabs_and_commas_are_prose(texts_of, form):
    assert texts_of("a.txt", rows(form)) == rows(form).splitlines()


@pytest.mark.parametrize(
    ("content", "chosen"),
    [
        (rows("not this one\t{text}\n"), {"text_field": "2"}),
        (rows("not this one\t{text}\n"), {"text_field": 2, "document": "line"}),
        (rows("{label},{text}\n"), {"text_field": "2"}),
        ("id,said\n" + rows("{n},{text}\n"), {"text_field": "said"}),
        ("id\tsaid\n" + rows("{n}\t{text}\n"), {"text_field": "2"}),
        (rows("{n}^{text}\n"), {"delimiter": "^"}),
        (rows("{n},{n};{text}\n"), {"delimiter": ";"}),
        (rows("{n}\t{text}\n"), {"delimiter": "tab"}),
        ("2019,what they told us that year.\n" + rows("{n},{text}\n"), {"header": True}),
    ],
)
@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_given_settings_are_obeyed(texts_of, name, content, chosen):
    assert texts_of(name, content, **chosen) == TEXTS


def test_a_first_row_can_be_declared_data(texts_of):
    assert texts_of("a.csv", "id,text\n1,more text\n", header=False) == ["text", "more text"]


def test_settings_that_cannot_be_obeyed_are_refused(texts_of):
    with pytest.raises(DataError, match=r"a\.txt has no field '3'"):
        texts_of("a.txt", rows("{label}\t{text}\n"), text_field="3")
    with pytest.raises(ValueError, match="one character"):
        IngestSettings(delimiter="::")
    for chosen in ({"text_field": "2"}, {"header": False}, {"delimiter": ";"}):
        with pytest.raises(DataError, match=rf"ingest\.{next(iter(chosen))} is set.*a\.txt"):
            require_table_settings_used(IngestSettings(**chosen), [("a.txt", "text")])
        require_table_settings_used(IngestSettings(**chosen), [("a.txt", "text"), ("b.csv", "csv")])


@pytest.mark.parametrize("form", ["{label},{text}\n", "{text},{label}\n", "{text}\n", "{n},{text}\n"])
@pytest.mark.parametrize("first", ["fine", "Great Hotel", "good value", "nice review", "很好"])
def test_a_short_first_row_is_data(texts_of, form, first):
    texts = [first, *TEXTS[1:]]
    assert texts_of("a.csv", rows(form, texts)) == texts


@pytest.mark.parametrize("content", ["good,great hotel\n", "great hotel\n", "7,great hotel"])
def test_an_only_row_is_data(texts_of, content):
    assert texts_of("a.csv", content) == ["great hotel"]


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("label,said", "{label}"),
        ("Stars given,What they said", "{n}"),
        ("mood,review_text", "{label}"),
        ("类别,原话", "{label}"),
    ],
)
def test_a_header_with_no_usual_name_shows_itself(texts_of, header, form):
    assert texts_of("a.csv", f"{header}\n" + rows(form + ",{text}\n")) == TEXTS


def test_a_header_alone_gives_nothing(texts_of):
    assert texts_of("a.csv", "id,text\n") == []


@pytest.mark.parametrize("before", [0, 9000])
@pytest.mark.parametrize("delimiter", ",\t")
def test_quotes_escaped_with_a_backslash(texts_of, before, delimiter):
    texts = ['she said "no, thanks", and left', 'a board of 5"', "plain", '"Go"\nhe said', 'in C:\\new, "there"']
    escaped = [text.replace("\\", "\\\\").replace('"', '\\"') for text in texts]
    content = f"id{delimiter}text\n" + f"0{delimiter}filler\n" * before + rows(f'{{n}}{delimiter}"{{text}}"\n', escaped)
    assert texts_of("a.csv", content)[before:] == texts


@pytest.mark.parametrize("before", [0, 9000])
@pytest.mark.parametrize("late", [['"Wait, he said', "no", 'a board of 5"'], ['"never closed', "no"], ['"Go" he said']])
def test_a_quote_in_a_tsv_swallows_no_rows(texts_of, before, late):
    assert texts_of("a.tsv", "id\ttext\n" + "0\tfiller\n" * before + rows("{n}\t{text}\n", late))[before:] == late


def test_an_open_quote_costs_one_row(stage, save):
    [artifact] = stage.run(save("a.csv", 'id,text\n1,"open\n2,kept\n3,"kept too"\n4,a,b\n'), on_error="skip")
    assert stage.texts(artifact) == ["kept", "kept too"]
    assert [notice["name"] for notice in artifact.stats["skipped"]] == ["a.csv, line 2", "a.csv, line 5"]


@pytest.mark.parametrize("before", [0, 7279])
@pytest.mark.parametrize(
    ("header", "form"), [("id,text", "{n},{text}"), ("text,id", "{text},{n}"), ("label;text;id", "{label};{text};{n}")]
)
def test_a_stray_quote_that_closes_later_joins_no_rows(stage, save, texts_of, header, form, before):
    texts = [*["filler"] * before, '"Wait he said', "no", 'a board of 5"', "the end"]
    content = f"{header}\n" + rows(f"{form}\n", texts)
    with pytest.raises(DataError, match=rf"a\.csv, line {before + 2}: .*ingest\.multiline"):
        texts_of("a.csv", content)
    assert texts_of("a.csv", content, multiline=False) == texts
    assert len(texts_of("a.csv", content, multiline=True)) == before + 2
    [artifact] = stage.run(save("a.csv", content), on_error="skip")
    assert (stage.texts(artifact)[before:], artifact.stats["dropped"]) == (texts[-3:], {"bad_record": 1})


@pytest.mark.parametrize("first", ["7", "good"])
@pytest.mark.parametrize("text", ["Nice hotel\nHowever, it was cold", "Dear Ann,\n\nThanks,", "One.\n2019,2020\nTwo."])
def test_cells_of_several_lines_are_not_taken_for_rows(texts_of, first, text):
    assert texts_of("a.csv", "label,text\n" + f'{first},"{text}"\n' * 2500) == [text] * 2500


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture], derandomize=True)
@given(st.lists(st.text('a ,"\n\\', max_size=8).map("x{}".format), min_size=1, max_size=4), st.sampled_from(",\t"))
def test_what_the_csv_module_writes_is_read_back(texts_of, texts, delimiter):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("id", "text", "n"), *((1, text, 2) for text in texts)])
    assert texts_of("a.csv", file.getvalue()) == texts
