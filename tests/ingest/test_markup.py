import json
import time

import pytest

from wordvec_tasks import analyze
from wordvec_tasks.core.errors import DataError

MARKED = [
    ("Too long.<br /><br />Too loud.", "Too long. Too loud."),
    ("a <b>wa</b>rm <I>day</I><P>and night", "a warm day and night"),
    ('<a href=/menu?a=1&b=2 download>tea</a> &amp; <span title="a > b">cake</span>', "tea & cake"),
    ("one</p>two<!-- <b>not</b> this -->", "one two"),
    ("<script>if (a<b) say('<p>')</script>tea<style>p {}</style>", "tea"),
    ("<e1>Mills</e1> grind", "Mills grind"),
    ("x<y, <unk> and <jo@example.org><br>stay", "x<y, <unk> and <jo@example.org> stay"),
    ("<html><video controls>tea<input disabled></html>", "tea"),
    ("<hr noshade size=1>hot<img src=a.gif alt='a cup of tea' /><font size = 2>tea", "hot tea"),
    ("hot <br> tea <b> with </b> cake", "hot  tea  with  cake"),
    ("<ul> <li> one <li> two </ul>", "one  two"),
    ('"Hot. "<br>"Tea."<br>标签：茶', '"Hot. " "Tea." 标签：茶'),
    ("<p>Use the <div> tag.</p>", "Use the <div> tag."),
    ("hot&lt;br /&gt;tea", "hot tea"),
    ("<p>write &lt;br&gt;</p>", "write <br>"),
    ('a <img src="data:image/png;base64,QUJD+/8="> b', "a  b"),
    ("data:image/gif;base64,QUJD+/8=tea", " tea"),
]
NOT_MARKED = [
    "if a < b and c > d",
    "if a<b and c>d",
    "while i<n and k=1 or j>0",
    "take n<p and x=1 in each case where q>0",
    "while a<b c=d e>f",
    "<s> the <unk> sat </s>",
    "low</w> er</w>",
    "ask <jo@example.org> or <https://example.org/a>",
    "a List<String> of <name> and <time> &amp; <3",
    "Mill Corp &lt;MILL> said",
    "Use the <p> tag, the <br> element or `<a href=x>` here.",
    "A paragraph starts with <p> and ends with </p>.",
    "Text between <b> and </b> is bold, unlike in <div>, <span> or '<li>'.",
    "Open a <script> element, write the code, and close it with </script>.",
    "Put <script>alert(1)</script> in the page.",
    "<script>alert(1)</script>",
    "段落用<p>标签，换行用<br>标签。",
    "<<Winter>> is long --> and cold",
]


@pytest.mark.parametrize(("marked", "text"), [*MARKED, *((text, text) for text in NOT_MARKED)])
def test_tags_go_and_what_only_looks_like_them_stays(texts_of, marked, text):
    assert texts_of("a.txt", f"first\n{marked}\nlast") == ["first", text, "last"]
    content = "\n".join(json.dumps({"text": cell}) for cell in ("<!-- open", marked, "closed -->"))
    assert texts_of("a.jsonl", content) == ["<!-- open", text, "closed -->"]
    assert texts_of("a.jsonl", content, markup="keep")[1] == marked


def test_a_script_on_its_own_lines_is_markup_only_among_tags(texts_of):
    script = ["<script>", "count(1)", "</script>"]
    assert texts_of("a.txt", "\n".join(["Write:", *script, "Done."])) == ["Write:", *script, "Done."]
    assert texts_of("a.txt", "\n".join(["Write:<br>", *script, "Done."]))[0].split() == ["Write:"]
    assert "count" not in "".join(texts_of("a.txt", "\n".join([*script, "<p>Done.</p>"])))


def test_code_in_markdown_keeps_its_tags(texts_of):
    code = ['<p class="a">**tea**</p>', "<script>go()</script>"] * 2000
    content = "<style>\np {}\n</style>\n\nType `x<b>y</b>`:<br>\n```html\n" + "\n".join(code) + "\n```\n<b>Done</b>\n"
    assert texts_of("a.md", content, document="line") == ["Type `x<b>y</b>`:", *code, "Done"]


def test_tags_between_spaces_are_tokens_for_the_whitespace_tokenizer(save):
    path = save("a.txt", "<p> <t> hot tea </t> <p> cold<br />milk </p>\n")
    settings = {"preprocess.tokenizer": "whitespace", "vocabulary.min_count": 1}
    words = {"UNK", "hot", "tea", "cold", "milk"}
    assert set(analyze(path, overrides=settings).words) == words | {"<p>", "</p>", "<t>", "</t>"}
    assert set(analyze(path, overrides=settings | {"ingest.markup": "remove"}).words) == words


def test_wikiextractor_output_and_its_count(stage, save):
    article = (
        '<doc id="4" url="https://example.org/?curid=4" title=""Old" Mill">\nOld Mill\n\nIt turns.formula_12\n</doc>\n'
    )
    [artifact] = stage.run(save("wiki_00", article * 2000))
    assert stage.texts(artifact) == ["Old Mill", "It turns."] * 2000
    assert artifact.stats["dropped"]["tag"] == 6000


def test_markup_may_span_lines_and_blocks(texts_of):
    piece = 'tea <a\n  href="x">and</a> cake\n<!--\n' + "hidden\n" * 30 + "-->\n"
    assert texts_of("a.txt", piece * 3000, document="line") == ["tea and cake"] * 3000


@pytest.mark.parametrize("stray", ["she typed <!-- by mistake", "for i<n j=1"])
def test_a_stray_bracket_takes_no_lines_with_it(texts_of, stray):
    assert texts_of("a.txt", f"{stray}\nkept\nthis --> that<br>") == [stray, "kept", "this --> that"]


PAGE = """<!DOCTYPE html>
<html><head><meta charset=utf-8><title>The mill</title><link rel=icon href=a.png>
<script>if (a < b) document.write("<p>no</p>")</script><style>p { margin: 0 }</style></head>
<body><!-- no --><![if IE]><h1>Fl<em>our</em></h1><p>Wheat &amp; rye,
  if 1 < 2<br>or more<p>Ask <jo@example.org><ul><li>one<li>two</ul><svg><text>no</text></svg></body></html>"""


@pytest.mark.parametrize("name", ["a.html", "a.txt"])
def test_a_web_page(texts_of, name):
    texts = ["The mill", "Flour", "Wheat & rye, if 1 < 2 or more", "Ask <jo@example.org>", "one", "two"]
    assert texts_of(name, PAGE) == texts
    assert texts_of(name, PAGE, document="file") == ["\n".join(texts) + "\n"]
    assert texts_of(name, PAGE, markup="keep", document="file") == [PAGE]


def test_a_page_that_would_lose_its_end_is_refused(texts_of):
    with pytest.raises(DataError, match=r"a\.html, line 2.*ingest\.markup"):
        texts_of("a.html", "<p>one\n<!-- <p>two")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", "<all><r><id>1</id><text>tea & cake</text><label>good</label></r><r><text>no more</text></r></all>"),
        ("a.xml", '<?xml version="1.0"?><p><![CDATA[tea <b>&amp;</b> cake]]></p><p>&lt;p&gt;no more&lt;/p&gt;</p>'),
        ("a.xml", '<rows><row Id="1" Body="tea &amp; cake"/><row Id="2" Body="no more"/></rows>'),
        (
            "a.xml",
            "<TEI><teiHeader><p>by us</p></teiHeader><p><x>tea</x> &amp; <x>cake</x></p><l>no more</l></TEI>",
        ),
        ("a.xml", "<text><s><w>tea</w><c>&amp;</c><w>cake</w></s><s><w>no</w><w>more</w></s></text>"),
        (
            "news.dat",
            "".join(
                f"<doc>\n<url>http://a.b/c</url>\n<content>{text}</content>\n</doc>\n"
                for text in ("tea & cake", "no more")
            ),
        ),
        ("a.xml", "<文章><编号>1</编号><内容>tea &amp; <名>cake</名></内容><内容>no more</内容></文章>"),
        ("a.xml", '<!DOCTYPE r [<!ENTITY t "tea"><!ELEMENT r ANY>]><r><p>&t; &amp; cake</p><p>no more</p></r>'),
    ],
    ids=["records", "escaped", "attributes", "inline", "words", "many roots", "Chinese names", "own entities"],
)
def test_xml(texts_of, name, content):
    assert texts_of(name, content) == ["tea & cake", "no more"]


def test_one_word_is_a_label_only_if_its_element_says_so(stage, save):
    entry = "<e><n>7</n><post_id>ab</post_id><term>{}</term><def>a river animal</def><category>{}</category></e>"
    [artifact] = stage.run(
        save("a.xml", f"<all>{entry.format('otter', 'noun')}{entry.format('B12', 'in a word')}</all>")
    )
    assert stage.texts(artifact) == ["otter", "a river animal", "B12", "a river animal", "in a word"]
    assert artifact.stats["dropped"]["other_element"] == 5


def test_an_xml_element_can_be_named(texts_of):
    content = '<all><r by="Jo"><title>A visit</title><said><p>tea time</p></said></r></all>'
    assert texts_of("a.xml", content) == ["A visit", "tea time"]
    assert texts_of("a.xml", content, text_field="Said") == ["tea time"]
    assert texts_of("a.xml", content, text_field="by") == ["Jo"]
    with pytest.raises(DataError, match="no field 'body'"):
        texts_of("a.xml", content, text_field="body")


@pytest.mark.parametrize(
    ("content", "advice"),
    [('<all><r said="tea time"/></all>', "text_field .said"), ("<mediawiki><text>{{a}}</text>", "WikiExtractor")],
)
def test_xml_that_would_be_misread_is_refused(texts_of, content, advice):
    with pytest.raises(DataError, match=advice):
        texts_of("a.xml", content)


def test_markdown(texts_of):
    content = (
        "---\ntags: [a]\n---\n## The **mill**\n\n<p>It <b>turns</b>.<br></p>\n"
        "See [the map](https://example.org/a_(b)) [![a badge](a.png)](b) [1].\n```python\nx\n```\n[1]: https://example.org\n"
    )
    assert texts_of("a.md", content) == ["The mill", "It turns.", "See the map  [1].", "x"]


@pytest.mark.parametrize(
    "content",
    [
        "1\n00:00:01,000 --> 00:00:02,000\n{\\an8}<i>Wait\nfor me.</i>\n\n2\n00:00:03,000 --> 00:00:04,000\n1984\n",
        "1\n00:00:01,000 --> 00:00:02,000\nWait\nfor me.\n2\n00:00:03,000 --> 00:00:04,000\n1984",
        "WEBVTT\nKind: captions\n\nNOTE no\n\nintro\n00:01.000 --> 00:02.000 align:start\n<v Jo>Wait\n"
        "for<00:01.500><c.red> me.</c>\n\n00:03.000 --> 00:04.000\n1984\n",
        "[Script Info]\nTitle: no\n\n[Events]\nDialogue: 0,0:00:01.00,0:00:02.00,A,,0,0,0,,{\\i1}Wait\\Nfor me.\n"
        "Dialogue: 0,0:00:03.00,0:00:04.00,A,,0,0,0,,1984\n",
    ],
    ids=["SubRip", "no gaps", "WebVTT", "SubStation"],
)
def test_subtitles(texts_of, content):
    assert [text.split() for text in texts_of("a.txt", content)] == [["Wait", "for", "me."], ["1984"]]


def test_a_timetable_is_not_subtitles(texts_of):
    assert texts_of("a.txt", "12:30 --> 13:00 lunch") == ["12:30 --> 13:00 lunch"]


def test_conllu(texts_of):
    words = [("1", "Mills", "mill"), ("2-3", "don't", "_"), ("2", "do", "do"), ("3", "n't", "not"), ("3.1", "x", "x")]
    sentence = "# text = no\n" + "".join("\t".join([*word, *"___", "0", *"___"]) + "\n" for word in words) + "\n"
    assert texts_of("a.txt", sentence * 2000) == ["Mills don't"] * 2000
    assert texts_of("a.conllu", sentence, text_field="lemma") == ["mill do not"]
    with pytest.raises(DataError, match=r"a\.conllu.*ten columns"):
        texts_of("a.conllu", sentence + "1\tcut")


def book(text, licence=3):
    return (
        "The Project Gutenberg eBook of Mills\nRelease date: 2001\n*** START OF THIS PROJECT GUTENBERG EBOOK MILLS,\n"
        f"OLD AND NEW ***\n{text}\nEnd of the Project Gutenberg EBook of Mills\n"
        "*** END OF THIS PROJECT GUTENBERG EBOOK MILLS ***\n"
        + "Terms of use.\n" * licence
        + "Join our newsletter to hear\nabout new eBooks.\n"
    )


@pytest.mark.parametrize(("length", "licence"), [(1, 1), (10_000, 2000), (23_000, 2000)])
def test_gutenberg_books_lose_their_headers_and_licences(stage, save, texts_of, length, licence):
    # The longer licences lie across the end of a block.
    [artifact] = stage.run(save("a.txt", book("One.\n" * length, licence) + book("Two.")))
    assert stage.texts(artifact) == ["One."] * length + ["Two."]
    assert artifact.stats["dropped"]["licence_line"] >= licence + 15
    cells = json.dumps([book("One."), "Not a book."])
    assert list(map(str.strip, texts_of("a.json", cells))) == ["One.", "Not a book."]


@pytest.mark.parametrize("name", ["a.md", "a.html"])
@pytest.mark.parametrize(
    "piece", ["<a ", "<!-- ", "<script> ", '<a b="', "[a](", "[ ", "&lt;a ", "<br>", "<a b=c ", "a."]
)
def test_unfinished_markup_takes_linear_time(texts_of, name, piece):
    start = time.process_time()
    try:
        texts_of(name, "[a]: " + piece * 40_000 + " <p>" * (name == "a.md"))
    except DataError as error:
        assert "never closed" in str(error)
    assert time.process_time() - start < 2


@pytest.mark.parametrize("lines", [1, 30_000])
@pytest.mark.parametrize("next_book", ["", "*** START OF THE PROJECT GUTENBERG EBOOK TEA ***\n"])
@pytest.mark.parametrize(
    "licence", ["", "See gutenberg.org.\n", "Updated editions will come.\nTerms of use.\nSee gutenberg.org for more.\n"]
)
def test_a_licence_does_not_take_the_rest_of_a_joined_corpus(texts_of, lines, next_book, licence):
    news = [f"News item number {number}." for number in range(lines)]
    end = f"The mill turns.\n*** END OF THE PROJECT GUTENBERG EBOOK MILLS ***\n{licence}"
    content = end + "\n".join(news) + f"\n{next_book}Tea is hot.\n"
    assert texts_of("a.txt", content, document="line") == ["The mill turns.", *news, "Tea is hot."]


def test_text_around_a_whole_book_is_kept(texts_of):
    before, after = "We read it at Project Gutenberg.", "Gutenberg was a printer."
    assert texts_of("a.txt", f"{before}\n{book('One.')}{after}", document="line") == [before, "One.", after]


def test_lines_that_start_with_special_tokens_are_not_xml(texts_of):
    lines = ["<go> <unk> tea <eos>", "<go> hot </unk> <eos>"]
    assert texts_of("a.txt", "\n".join(lines)) == lines
    assert texts_of("b.txt", "<all> <item>hot tea</item> <item>cold milk</item> </all>") == ["hot tea", "cold milk"]


def test_markdown_keeps_what_only_looks_like_a_link(texts_of):
    lines = ["Call handlers[name](event) now.", "[Ann]: Hello."]
    assert texts_of("a.md", "\n".join([*lines, "See[this](a.html).", "[1]: b.html"])) == [*lines, "Seethis."]
