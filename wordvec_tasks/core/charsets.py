"""Choosing a file's encoding from its bytes. chardetng makes the one guess, and a plainly wrong guess is refused."""

import codecs
import re

import chardetng_py  # type: ignore[import-untyped]

WESTERN = "cp1252"

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# On the web, and so for chardetng, these names stand for the larger sets that Windows writes.
_SUPERSETS = {
    **dict.fromkeys(("ascii", "iso8859-1"), WESTERN),
    **dict.fromkeys(("gb2312", "gbk"), "gb18030"),
    "big5": "cp950",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
}
_OTHER_LATIN = ("cp1250", "cp1254", "cp1257", "cp1258", "iso8859-2", "iso8859-4", "iso8859-13")
_MULTIBYTE = ("gb18030", "cp950", "cp949", "cp932", "euc_jp")
_DECLARED = re.compile(rb"""<(?:\?xml[^<>]*encoding|meta[^<>]*charset)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_LATIN_UTF8 = re.compile(rb"[a-z]\xc3[\xa0-\xbc]|\xe2\x80[\x93-\x9d]")
# The Polish, Czech and Turkish letters that would be signs such as ³ and ¿, or Icelandic, inside a Western word.
_NOT_WESTERN = re.compile(rb"[A-Za-z][\xb1\xb3\xb6\xb9\xbc\xbe\xbf\xfd\xfe][a-z]")
# A doubled sign such as §§ is Western, but A1 A1 is the space that indents Chinese.
_TWO_BYTES = re.compile(rb"([\x80-\xff])(?!\1)[\x80-\xff]|\xa1\xa1")
_THREE_LETTERS = re.compile(rb"[\x80-\xff]{3}")

_WIDE = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_CHINESE = re.compile("[\t-\r -~·—…“”‘’\u3000-\u30ff\u4e00-\u9fff\uff01-\uff5e]+")
# English words that one zero byte pads end in the same way.
_ONE_WIDE_LINE = re.compile(rb"(?![A-Za-z ]*\n\0).*\n\0\Z", re.DOTALL)
_PADDING = re.compile(rb"\0{8,}|\0+\Z")
_CONTROLS = bytes([*range(8), *range(14, 26), *range(28, 32)])
_NEVER_IN_TEXT = re.compile("[\0-\x07\x0e-\x19\ue000-\uf8ff\ufffd]")
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
# Western text has an accent here and there. Other scripts, read as Western, have long stretches of them.
_STRETCH = re.compile(r"(?![\xa0·•…—–]|(.)\1\1)[^\0-\x7f\xa0]{4,}")
# An alphabet has short words in one case. Chinese, read as an alphabet, has neither.
_WORD = re.compile(r"[^\0-\x7f\xa0·]{2,}")
_LONGEST_WORD = 30


def marked_encoding(head: bytes) -> str | None:
    """The encoding that a byte-order mark names."""
    return _MARKS.get(head[:4]) or _MARKS.get(head[:3]) or _MARKS.get(head[:2])


def wide_encoding(head: bytes, is_utf8: bool) -> str | None:
    """UTF-16 or UTF-32 with no mark, which chardetng does not know."""
    has_zeros = b"\0" in head and (b"\0" in _PADDING.sub(b"", head) or bool(_ONE_WIDE_LINE.match(head)))
    scores = {}
    for encoding in _WIDE if has_zeros else () if is_utf8 else _WIDE[2:]:
        text = codecs.getincrementaldecoder(encoding)("replace").decode(head if has_zeros else head[:200]).rstrip("\0")
        is_chinese = _CHINESE.fullmatch(text)
        if not (has_zeros or is_chinese) or 100 * len(_NEVER_IN_TEXT.findall(text)) > len(text):
            continue
        usual = len(text.encode("ascii", "ignore")) + text.count("，") + text.count("。")
        common = sum(map(_is_common, text)) if is_chinese else 0
        # Any two letters read as some Chinese character, but seldom as a common one.
        is_likely = 5 * common >= 4 * len(text) and len(text) >= (2 if has_zeros else 4)
        if is_likely or (has_zeros and ((usual > 1 and len(text) < 50 * usual) or (is_chinese and not is_utf8))):
            scores[encoding] = max(usual, common)
    return max(scores, key=scores.__getitem__, default=None)


def _is_common(character: str) -> bool:
    """GB 2312 and Big5 list punctuation and the common characters first."""
    return b"" < character.encode("gb2312", "ignore") < b"\xd8" or b"" < character.encode("big5", "ignore") < b"\xc7"


def is_binary(head: bytes) -> bool:
    """Whether control codes are common. The zero bytes that pad a text do not count."""
    content = _PADDING.sub(b"", head)
    return not content or 50 * (len(content) - len(content.translate(None, _CONTROLS))) > len(content)


def declared_encoding(head: bytes) -> str | None:
    """What an HTML or XML file says of itself, unless it says Unicode, which its bytes would have shown."""
    declared = _DECLARED.search(head, 0, 1024) if head.lstrip().startswith(b"<") else None
    try:
        name = _codec(declared[1].decode()) if declared else "utf-8"
        return None if name.startswith("utf") or name == WESTERN or "<".encode(name) != b"<" else name
    except (LookupError, UnicodeError):
        return None


def is_mostly_utf8(sample: bytes) -> bool:
    """Whether whole UTF-8 characters outnumber the stray bytes. In other encodings they occur only by chance."""
    text = sample.decode(errors="ignore")
    whole, strays = len(text) - len(text.encode("ascii", "ignore")), len(sample) - len(text.encode())
    return whole >= max(1, strays if _LATIN_UTF8.search(sample) else 2 * strays)


def guess_encoding(sample: bytes) -> str:
    """For bytes that are not UTF-8. The sample may end inside a character."""
    detector = chardetng_py.EncodingDetector()
    detector.feed(sample, last=False)
    encoding = _codec(detector.guess(tld=None, allow_utf8=False))
    if encoding != WESTERN and _has_evidence(sample, encoding):
        return encoding
    return "utf-8" if _LATIN_UTF8.search(sample) else WESTERN


def _has_evidence(sample: bytes, encoding: str) -> bool:
    """One "naïve", "£" or "µm" in English is enough to tip the guess. Another language shows in many letters."""
    if encoding not in _OTHER_LATIN:
        return bool((_TWO_BYTES if encoding in _MULTIBYTE else _THREE_LETTERS).search(sample))
    words = [word for word in sample.split() if word.decode(encoding, "replace") != word.decode(WESTERN, "replace")]
    odd = len(_NOT_WESTERN.findall(sample))
    return odd > 4 or (100 * len(words) >= len(sample) and (odd > 0 or len(set(words)) > 2))


def nonsense_in(text: str, encoding: str) -> str | None:
    """A piece of the text that shows that the guess is wrong, or that rests on too little."""
    if encoding in ("gb18030", "cp950"):
        return None
    foreign = _NOT_ASCII.findall(text)
    if encoding == WESTERN or encoding in _OTHER_LATIN:
        odd = [match[0] for match in _STRETCH.finditer(text)]
    elif len(set(foreign)) < (4 if encoding in _MULTIBYTE else 6):
        return "".join(foreign[:1]) or None
    elif encoding in _MULTIBYTE:
        return None
    elif encoding == "cp874":
        # Thai has no spaces between its words, but it has many vowel and tone marks.
        odd = _WORD.findall(text) if 10 * sum(not letter.isalpha() for letter in foreign) < len(foreign) else []
    else:
        odd = [word for word in _WORD.findall(text) if len(word) > _LONGEST_WORD or _mixes_cases(word)]
    return odd[0] if 4 * sum(map(len, odd)) > len(foreign) else None


def _mixes_cases(word: str) -> bool:
    return word[2:] != word[2:].lower() and word != word.upper()


def _codec(name: str) -> str:
    codec = codecs.lookup(name.lower().replace("windows-", "cp")).name
    return _SUPERSETS.get(codec, codec)
