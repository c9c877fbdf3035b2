import pytest

from wordvec_tasks.core.errors import DataError, SettingsError
from wordvec_tasks.evaluate.benchmarks import Analogies, WordPairs, read_benchmark

PAIRS = WordPairs([("cup", "mug"), ("Café", "tea"), ("sun", "spoon")], [9.5, 6.0, 0.25])
QUESTIONS = [("he", "she", "king", "queen"), ("boy", "girl", "son", "daughter"), ("go", "went", "see", "saw")]
SECTIONS = ["family", "family", "past tense"]
SIMLEX = "word1\tword2\tPOS\tSimLex999\tconc(w1)\tSimAssoc333\tSD(SimLex)\n"


@pytest.fixture
def read(tmp_path):
    def read(text, column=None, encoding="utf-8"):
        (tmp_path / "set.txt").write_bytes(text.encode(encoding))
        return read_benchmark(tmp_path / "set.txt", column)

    return read


def pairs_as(line):
    rows = zip(PAIRS.items, PAIRS.ratings, strict=True)
    return "".join(
        line.format(a=a, b=b, x=x, n=n, comma=str(x).replace(".", ",")) for n, ((a, b), x) in enumerate(rows)
    )


@pytest.mark.parametrize(
    ("above", "line"),
    [
        ("", "{a}\t{b}\t{x}\n"),
        ("", "{a} {b} {x}\r"),
        ("", "  {a} \t {b}\u3000\u00a0{x}  # seen twice\r\n\r\n"),
        ("", "{a}\t\t{b}\t{x}\n"),
        ("# A set, of pairs\n# Word 1\tWord 2\tHuman (mean)\n", "{a}\t{b}\t{x}\n"),
        ("Word 1 Word 2 Human (mean)\n", "{a} {b} {x}\n"),
        ("Word 1,Word 2,Human (mean),1,2\n", "{a},{b},{x},3,4\n"),
        (SIMLEX, "{a}\t{b}\tN\t{x}\t2.7\t1\t0.4\n"),
        ("", "{a}\t{b}\tV\t{x}\tSYNONYMS\n"),
        ("", "{a}-n {b}-j {x}\n"),
        (",word1,word2,similarity\n", "{n},{a},{b},{x}\n"),
        ("pos,first,second,score\n", "noun,{a},{b},{x}\n"),
        ("", "{x}|{a}|{b}\n"),
        ("sep=;\nOur ratings;;\n;;\nA;B;Note\n", '"{a}";"{b}";{comma};;\n'),
        ("a,b,score\n", '{a}, {b}, "{comma}"\na,b,score\n'),
    ],
)
def test_pairs_as_published(read, above, line):
    assert read(above + pairs_as(line)) == PAIRS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_encodings(read, encoding):
    found = read("医生，护士，８．５\r\n电脑，软件，7\r\n天气，银行，0.5\r\n", encoding=encoding)
    assert found == WordPairs([("医生", "护士"), ("电脑", "软件"), ("天气", "银行")], [8.5, 7, 0.5])


def test_words_keep_their_spaces_numbers_and_hyphens(read):
    found = read("ice cream\tsorbet\t8\nvitamin-a\tc#\t1\n1984\tnovel\t5\ncat\tdog\t4\n")
    assert found.items == [("ice cream", "sorbet"), ("vitamin-a", "c#"), ("1984", "novel"), ("cat", "dog")]


def test_an_ambiguous_score_is_not_guessed(read):
    text = "a,b,Ann,Bob\n" + pairs_as("{a},{b},1,{x}\n")
    with pytest.raises(DataError, match=r"columns 3 \(Ann\), 4 \(Bob\); choose with --column"):
        read(text)
    assert read(text, "bob") == read(text, 4) == PAIRS
    assert read("Word 1,Word 2,Human (mean),1\n" + pairs_as("{a},{b},1,{x}\n"), 4) == PAIRS
    with pytest.raises(SettingsError, match="--column Eve"):
        read(text, "Eve")
    with pytest.raises(DataError, match="columns 3, 4;"):
        read(pairs_as("{a} {b} {x} 2\n"))


@pytest.mark.parametrize("between", [" ", "\t", ",", ";"])
def test_analogies_by_section(read, between):
    first, second, third = map(between.join, QUESTIONS)
    text = f"// Notes\n: family{between * 3}\n{first}\n{second}\n\n:past tense\n{third}"
    assert read(text) == Analogies(QUESTIONS, SECTIONS)


def test_analogies_as_a_table(read):
    rows = [",".join([str(n), SECTIONS[n], *question]) for n, question in enumerate(QUESTIONS)]
    assert read("\n".join([",type,word1,word2,word3,target", *rows])) == Analogies(QUESTIONS, SECTIONS)
    assert read("\n".join(["a b c d", *map(" ".join, QUESTIONS)])) == Analogies(QUESTIONS, [""] * 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "neither"),
        ("cat dog\nsun moon\n", "neither"),
        ("this is just some plain prose here\nand so is this line of it\n", "neither"),
        ("a b 1\nc d 2\ne f 3\ng h high\n", "line 4: expected two words"),
        ("a,b,1\nc,d,\ne,f,3\n", "line 2"),
        ("a,b,n/a\nc,d,2\ne,f,3\n,,\ng,h\n", "line 5"),
        (": s\nhe she king queen\nhe she king\n", "line 3: expected four words"),
        ("x" * 200_000, "line of over"),
    ],
    ids=range(8),
)
def test_bad_files_name_the_cause(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_only_an_unfamiliar_heading_is_reported(read, caplog):
    assert read(SIMLEX + pairs_as("{a}\t{b}\tN\t{x}\n")) == PAIRS
    assert not caplog.text
    assert read("cat,dog,n/a\n" + pairs_as("{a},{b},{x}\n")) == PAIRS
    assert "line 1 is taken for a heading" in caplog.text


def test_a_missing_file(tmp_path):
    with pytest.raises(DataError, match="No such file"):
        read_benchmark(tmp_path / "none.txt")
