"""Taking the tags out of a line or a cell, where most angle brackets may be text."""

import re
from collections import Counter
from html.parser import HTMLParser

INLINE = frozenset(
    ("a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "del", "dfn", "em", "font", "i", "ins", "kbd", "mark")
) | {"nobr", "q", "ruby", "s", "samp", "small", "span", "strike", "strong", "sub", "sup", "tt", "u", "var", "wbr"}
"""Elements that can lie inside a word. Every other tag separates words."""
HIDDEN = frozenset(("script", "style", "template", "noscript", "svg", "rt", "rp"))
"""Elements whose content is not the page's text."""
STRUCTURE = frozenset(
    ("blockquote", "body", "br", "center", "dd", "div", "dl", "dt", "em", "font", "h1", "h2", "h3", "h4", "h5", "h6")
) | {"hr", "html", "img", "li", "ol", "p", "pre", "span", "strong", "table", "tbody", "td", "th", "thead", "tr", "ul"}
"""Names that are tags even with no attribute and no end tag in sight."""
SPECIAL_TOKENS = frozenset(("s", "w", "unk", "pad", "eos", "bos", "mask"))
"""`<s>`, `</s>` and `<unk>` are words of a tokenized corpus."""
_BLOCKS = STRUCTURE - INLINE | {"head", "title"}
_WIKI = frozenset(("gallery", "includeonly", "noinclude", "nowiki", "onlyinclude", "poem", "ref"))

_NAME = r"[A-Za-z][\w:.-]{0,40}+"
# WikiExtractor leaves quotation marks in its titles, so anything may follow the first attribute that has a value.
_ATTRIBUTES = rf"""(?:\s++{_NAME}){{1,4}}\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|(?=[^\s<>=]))(?:="[^"<]*+"|[^<>])*+"""
CANDIDATE = (
    r"<!--(?:[^<-]|<(?!!--)|-(?!->))*+-->|<\?xml[^<>]*+>|<!(?i:doctype)\s[^<>]*+>"
    r"|<(?P<hidden>(?i:script|style))\b[^<>]*+>(?:[^<]|<(?!/?(?i:script|style)))*+</(?P=hidden)\s*+>"
    rf"|<(?P<end>/)?(?P<name>{_NAME})(?:(?P<attributes>{_ATTRIBUTES})|(?P<flags>(?:[ ]{_NAME}){{1,4}}))?"
    r"\s*+(?P<empty>/)?>"
)
"""What may be markup."""
_CANDIDATE = re.compile(CANDIDATE)
_VALUE = re.compile(rf"(?<!\S){_NAME}\s*+=\s*+(?:'[^']*+'|\S++)|/$")
_END_TAG = re.compile(rf"</({_NAME})\s*>")
_ESCAPED_TAG = re.compile(r"&lt;(/?[A-Za-z](?:[^&<>\n]|&quot;|&amp;)*+)(?:&gt;|>)")
# How a sentence speaks of a tag: it calls it one, quotes it, or has it in the place of a word.
_CALLED_A_TAG = re.compile(r" (?:tags?|elements?)\b(?!:)| ?(?:标签|標籤|元素)(?![:：])| (?:and|or) </")
_QUOTES = ("``", '""', "''", "“”", "‘’", "()")
_WORD_BEFORE = re.compile(r"(?<=[\w,:] )")
_WORD_AFTER = re.compile(r" [a-z]|[,.;:?)](?!\S)")
_TAG_NEXT = re.compile(r"\s*+<")
_EMBEDDED_FILE = re.compile(r"data:[\w.+/;=-]{0,100}?;base64,[A-Za-z0-9+/]*+=*+")


def strip_tags(text: str, removed: Counter[str], keeps_tokens: bool) -> str:
    """The text without its tags. Text that has none is returned as it is, entities and all."""
    if ";base64," in text:
        text, files = _EMBEDDED_FILE.subn(" ", text)
        removed["embedded_file"] += files
    marked = _as_html(text, keeps_tokens) if "<" in text else None
    if marked is None and "&lt;" in text:
        # Feeds escape their HTML. Next to real tags, an escaped one is what the author wanted to show.
        unescaped = _ESCAPED_TAG.sub(lambda tag: f"<{tag[1]}>".replace("&quot;", '"'), text)
        marked = _as_html(unescaped, keeps_tokens)
    if marked is None:
        return text
    parser = _Fragment()
    parser.feed(marked)
    parser.close()
    removed["tag"] += parser.tags
    return "".join(parser.pieces).strip(" ")


def _as_html(text: str, keeps_tokens: bool) -> str | None:
    """The text with each `<` that starts no tag escaped, or None if it has no tag."""
    closed = {name.lower() for name in _END_TAG.findall(text)}
    is_in_use: dict[str, bool] = {}
    pieces, done = [], 0
    for match in _CANDIDATE.finditer(text):
        if not _is_markup(match, closed) or (keeps_tokens and _is_token(match)):
            continue
        name = (match["name"] or match["hidden"] or "").lower()
        is_in_use[name] = not _is_mentioned(match, name, name in closed, is_in_use.get(name))
        if is_in_use[name]:
            pieces += [text[done : match.start()].replace("<", "&lt;"), "<script/>" if match["hidden"] else match[0]]
            done = match.end()
    return "".join([*pieces, text[done:].replace("<", "&lt;")]) if pieces else None


def _beside(match: re.Match[str]) -> str:
    """The character before the match and the one after it. The text's ends count as spaces."""
    start, end = match.span()
    return (match.string[start - 1 : start] or " ") + (match.string[end : end + 1] or " ")


def _is_token(match: re.Match[str]) -> bool:
    return _beside(match).isspace() and len(match[0].split()) == 1


def _is_mentioned(match: re.Match[str], name: str, is_closed: bool, was_in_use: bool | None) -> bool:
    """Whether prose about HTML shows this tag. `was_in_use` tells of the last tag of the same name."""
    text, (start, end), beside = match.string, match.span(), _beside(match)
    if match["end"] and was_in_use is not None:
        return not was_in_use and not beside[0].isalnum()
    if beside in _QUOTES and (
        beside == "``" or (text[start - 2 : start - 1] == " " and not text[end + 1 : end + 2].isalnum())
    ):
        return True
    if _CALLED_A_TAG.match(text, end) and (beside[0] != ">" and not (is_closed and beside[1] != " ")):
        return True
    in_sentence = bool(_WORD_BEFORE.match(text, start) and _WORD_AFTER.match(text, end))
    if match["hidden"]:
        # A script is a page's own only among other tags, or if it touches the text.
        is_alone = beside.isspace() and not (
            text[max(0, start - 200) : start].rstrip().endswith(">") or _TAG_NEXT.match(text, end)
        )
        return in_sentence or (is_alone and "></" not in match[0])
    # Scraped text has line breaks and inline pairs between any two words.
    is_usual = name == "br" or match["attributes"] or match["empty"] or (is_closed and name not in _BLOCKS)
    return in_sentence and not (was_in_use or is_usual)


def _is_markup(match: re.Match[str], closed: set[str]) -> bool:
    name = (match["name"] or "").lower()
    if "html" in closed or (match["flags"] and not match["empty"]):
        # Outside a whole page, `a<b and c>d` is more likely than a tag such as `<video controls>`.
        return "html" in closed or name in closed or (bool(match["end"]) and name in STRUCTURE)
    if attributes := match["attributes"]:
        # `if n<p and z=1 or v>w` has the form of a tag too, but few of its words have a value.
        bare_words = len(_VALUE.sub("", attributes).split())
        allowed = attributes.count("=") if name in STRUCTURE else attributes.count("=") - 1
        starts_well = name in STRUCTURE or "=" in attributes.split()[0][1:]
        return name in closed or '="' in attributes or (starts_well and bare_words <= allowed)
    return not name or (
        name not in SPECIAL_TOKENS and (name in closed or name in STRUCTURE or name in _WIKI or bool(match["empty"]))
    )


class _Fragment(HTMLParser):
    # A script with no end tag must not swallow the text after it.
    CDATA_CONTENT_ELEMENTS = RCDATA_CONTENT_ELEMENTS = ()  # type: ignore[assignment,misc,unused-ignore]

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.tags = 0
        self._hidden_from: dict[str, int] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._separate(tag)
        if tag in HIDDEN:
            self._hidden_from[tag] = len(self.pieces)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._separate(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag in self._hidden_from:
            del self.pieces[self._hidden_from.pop(tag) :]
        self._separate(tag)

    def handle_comment(self, data: str) -> None:
        self.tags += 1

    def handle_data(self, data: str) -> None:
        self.pieces.append(data.removeprefix(" ") if self.pieces[-1:] == [" "] and data != " " else data)

    def _separate(self, tag: str) -> None:
        self.tags += 1
        if tag not in INLINE and tag not in ("rt", "rp") and self.pieces and not self.pieces[-1][-1:].isspace():
            self.pieces.append(" ")
