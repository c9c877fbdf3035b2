"""HTML and XML files to documents. One lenient parser reads both, since much "XML" has many roots or a bare `&`."""

import codecs
import re
from collections.abc import Iterable, Iterator
from html.parser import HTMLParser

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.fields import missing_field, names_text
from wordvec_tasks.stages.ingest.reading import Reading
from wordvec_tasks.stages.ingest.streams import run_of, whole_pieces
from wordvec_tasks.stages.ingest.tags import HIDDEN, INLINE, SPECIAL_TOKENS, STRUCTURE

Path = tuple[str, ...]
"""The names of the open elements, from the outermost."""

_PROLOGUE = rb"\s*(?:<\?xml[^<>]*>\s*)?(?:<!--.*?-->\s*)*+"
_HTML = re.compile(_PROLOGUE + rb"<(?:!doctype\s+html|html|head|body)[\s>]", re.IGNORECASE | re.DOTALL)
_XML = re.compile(rb"\s*<(?:\?xml|!(?i:doctype))\s|\s*<([A-Za-z][\w:.-]*)(?:\s[^<>]*)?>\s*<([A-Za-z][\w:.-]*)[\s>]")
_NAME = re.compile(r"(?![\w.-]*:$)[\w:.-]+$")
# The words, highlights and page marks of TEI, the British National Corpus and their like.
_INLINE_IN_XML = frozenset(("w", "c", "pc", "mw", "hi", "emph", "word", "token", "tok"))
_TEXT_IN_XML = frozenset(("title", "head", "headline", "标题", "l", "s", "seg", "line", *STRUCTURE))
_LABEL_NAME = re.compile(
    r"(?:.*[_:.-])?(?:(?:doc|gu|uu|pm|post|user|review)?id|docno|label|class|category|sentiment|polarity|type|lang(?:uage)?"
    r"|(?:pub|lastbuild)?date|编号|标签|类别|日期)"
)
_NO_WORD = re.compile(r"[\W\d]*+(?:T\d[\W\d]*+Z?|[AP]M)?|https?://\S+")
_DOCTYPE_WITH_SUBSET = re.compile(r"<!DOCTYPE[^<>\[]*\[.*?\]\s*>", re.DOTALL)
_ENTITY_DECLARATION = re.compile(r"""<!ENTITY\s+([\w.-]+)\s+(["'])(.{0,200}?)\2""")
_ENTITY = re.compile(r"&([\w.-]+);")
# The parser needs a name to start with an ASCII letter. XML allows any letter, and an underscore.
_OTHER_NAME = re.compile(r"(</?)(?=[^\W\dA-Za-z][\w.:-]*+(?:/?>|\s+[\w:-]+=))")
_PREFIX = "x--"
_SPACES = re.compile(r"[ \t\n\f]+")
_DEEPEST = 50
_LONGEST_LABEL = 80


def page_format(head: bytes) -> str | None:
    """`html` or `xml`, for a file that begins as one."""
    if _HTML.match(head):
        return "html"
    start = _XML.match(head)
    if start and start[1]:
        is_fragment = start[1].decode().lower() in INLINE | STRUCTURE | SPECIAL_TOKENS
        # `<start> <user> hello` is a line of tokens or of a chat, unless the first one is closed too.
        is_spaced = head.startswith(b"> <", start.end(1))
        is_closed = b"</%s>" % start[2] in head and (not is_spaced or b"</%s>" % start[1] in head)
        return "xml" if is_closed and not is_fragment else None
    return start and "xml"


def read_html(blocks: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    """Each paragraph, heading, list item or cell is a document."""
    for texts in _Page(reading, is_html=True).parse(blocks):
        yield run_of(_SPACES.sub(" ", text) for _, text in texts)


def read_xml(head: bytes, blocks: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    """Each element with text is a document, except for ids, dates, links and labels."""
    if b"<mediawiki" in head[:1000]:
        raise DataError(
            f"{reading.name} is a MediaWiki dump, whose pages are wiki code. Take out their text with WikiExtractor, "
            'or set ingest.markup = "keep".'
        )
    survey = _Page(Reading(reading.name, 0, reading.source, reading.settings), is_html=False)
    survey.feed(head.decode(errors="ignore"))
    inline = _INLINE_IN_XML | (survey.among_text - _TEXT_IN_XML - {"text"})
    given = reading.text_field = reading.settings.text_field
    wanted = f".{given}.".lower()
    found, names = False, set[str]()
    for texts in _Page(reading, is_html=False, inline=inline).parse(blocks):
        if given:
            names.update(path[-1] for path, _ in texts if path)
            kept = [text for path, text in texts if wanted in f".{'.'.join(path)}."]
        else:
            kept = [text for path, text in texts if not path or not _is_label(path[-1], text)]
        reading.dropped["other_element"] += len(texts) - len(kept)
        found = found or bool(kept)
        yield run_of(kept)
    if not found and given:
        raise missing_field(reading, sorted(names))
    if not found and survey.attributes:
        raise DataError(
            f"{reading.name} has no text in its elements. Name an attribute in ingest.text_field "
            f"({', '.join(sorted(survey.attributes)[:20])}), or leave the file out with ingest.exclude."
        )


def _is_label(name: str, text: str) -> bool:
    """One word may be a title, a term or an answer, so only the element's name can show that it is a label."""
    if (
        _LABEL_NAME.fullmatch(name)
        and (len(text.split()) == 1 or name.endswith("date"))
        and len(text) <= _LONGEST_LABEL
    ):
        return True
    return bool(_NO_WORD.fullmatch(text)) and name not in _TEXT_IN_XML and not names_text(name, None)


class _Page(HTMLParser):
    """Collects the stretches of text between the tags that are not inline."""

    def __init__(self, reading: Reading, *, is_html: bool, inline: frozenset[str] = frozenset()) -> None:
        super().__init__()
        self.reading = reading
        self.texts: list[tuple[Path, str]] = []
        self.among_text: set[str] = set()
        """The elements that have text directly before or after them."""
        self.attributes: set[str] = set()
        self._is_html = is_html
        self._inline = INLINE if is_html else inline
        self._hidden = HIDDEN if is_html else frozenset(("teiheader", "script", "style"))
        self._entities: dict[str, str] = {}
        self._open: list[str] = []
        self._pieces: list[str] = []
        self._just_closed: str | None = None
        if not is_html:
            self.CDATA_CONTENT_ELEMENTS = self.RCDATA_CONTENT_ELEMENTS = ()  # type: ignore[assignment,misc,unused-ignore]

    def feed(self, data: str) -> None:
        if not self._is_html:
            if self.getpos() == (1, 0) and (doctype := _DOCTYPE_WITH_SUBSET.search(data, 0, 1 << 14)):
                self._entities = {name: text for name, _, text in _ENTITY_DECLARATION.findall(doctype[0])}
                data = data.replace(doctype[0], "\n" * doctype[0].count("\n"))
            if self._entities:
                data = _ENTITY.sub(lambda entity: self._entities.get(entity[1], entity[0]), data)
            data = _OTHER_NAME.sub(rf"\1{_PREFIX}", data)
        super().feed(data)

    def parse(self, blocks: Iterable[bytes]) -> Iterator[list[tuple[Path, str]]]:
        for text in codecs.iterdecode(whole_pieces(blocks, b">", limits.ROW_BYTES), "utf-8"):
            self.feed(text)
            if len(self.rawdata) > limits.RECORD_BYTES // 4:
                raise self._refusal("a tag or a comment is never closed")
            yield self.texts
            self.texts = []
        if self.rawdata.startswith("<!") or self.rawdata.count("<") > 100 or not self._hidden.isdisjoint(self._open):
            raise self._refusal("a comment, a script or a tag is never closed")
        self.close()
        self._finish_text()
        yield self.texts

    def parse_html_declaration(self, i: int) -> int:
        """Python's versions differ on CDATA, and some fail on any other `<![`."""
        if not self.rawdata.startswith("<![", i):
            return super().parse_html_declaration(i)
        is_cdata = self.rawdata.startswith("<![CDATA[", i)
        closing = "]]>" if is_cdata else ">"
        end = self.rawdata.find(closing, i)
        if end >= 0 and is_cdata:
            self.handle_data(self.rawdata[i + len("<![CDATA[") : end])
        return end if end < 0 else end + len(closing)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if not _NAME.match(tag) or (tag == "unk" and not attrs):
            self.handle_data(self.get_starttag_text() or "")
            return
        self.reading.dropped["tag"] += 1
        tag, self._just_closed = tag.removeprefix(_PREFIX), None
        if self._open and any(map(str.strip, self._pieces[-2:])):
            self.among_text.add(tag)
        if tag == "br" or (tag in _INLINE_IN_XML - {"hi", "emph"} and not self._is_html):
            self._pieces.append(" ")
        elif tag in self._hidden or tag not in self._inline:
            if tag not in ("rt", "rp"):
                self._finish_text()
            # HTML leaves many elements open, and only the hidden ones matter there.
            if (tag in self._hidden or not self._is_html) and len(self._open) < _DEEPEST:
                self._open.append(tag)
        for name, value in () if self._is_html else attrs:
            self.attributes.add(name)
            if value and names_text(name, (self.reading.settings.text_field or "").rpartition(".")[2] or None):
                self.texts.append(((*self._open, name), value))

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if not self._is_html and tag in self._inline:
            self._pieces.append(" ")
        self.handle_starttag(tag, attrs)
        self._close(tag)

    def handle_endtag(self, tag: str) -> None:
        self.reading.dropped["tag"] += 1
        self._close(tag)

    def handle_data(self, data: str) -> None:
        if self._hidden.isdisjoint(self._open):
            self._pieces.append(data)
            if self._just_closed and self._open and data.strip():
                self.among_text.add(self._just_closed)

    def _close(self, tag: str) -> None:
        tag = tag.removeprefix(_PREFIX)
        while tag == "ruby" and self._open[-1:] in (["rt"], ["rp"]):
            self._open.pop()
        if tag not in self._inline and tag not in ("br", "rt", "rp"):
            self._finish_text()
        if tag in self._open:
            while self._open.pop() != tag:
                pass
        self._just_closed = tag

    def _finish_text(self) -> None:
        if self._pieces and (text := "".join(self._pieces).strip()):
            self.texts.append((tuple(self._open), text))
        self._pieces.clear()

    def _refusal(self, problem: str) -> DataError:
        return DataError(
            f'{self.reading.name}, line {self.getpos()[0]}: {problem}. Fix the file, or set ingest.markup = "keep".'
        )
