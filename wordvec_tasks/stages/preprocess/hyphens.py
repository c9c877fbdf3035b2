"""Words that a hyphen breaks at the end of a line, as in books and in text copied from PDF files."""

import regex

MAY_BREAK_WORD = "[-\u2010\xad¬][ \t\r]*\n"
"""What every such text holds. Arrow reads this pattern too."""

_CASED = r"[\p{Lu}\p{Ll}\p{M}]"
# The hyphen comes first in the pattern, since searching for it is fast. `linked` is one more hyphen beside the word.
_BREAK = regex.compile(
    rf"[-\u2010\xad¬](?<=(?:(?P<linked>[-\u2010])|(?<![\w/@=]))(?P<head>{_CASED}{{1,40}}).)[ \t\r]*+\n[ \t]*+"
    rf"(?=(?P<tail>{_CASED}++)(?P<linked>[-\u2010]{_CASED})?)"
)
_WORD = regex.compile(r"(\w++)(?=[-\u2010](\w++))?")

# In English, a hyphen after or before one of these is much more often part of the spelling than a break in a word.
_FIRST_PARTS = """african all anglo best double eight fifty first five fixed forty four fourth full half high
higher large long low medium middle nine non one open present quasi second self seven short single six small third
thirty three twenty two well"""
_LAST_PARTS = """and based born called century class controlled day dimensional driven five four free friendly handed
hour known language largest level like lived made making month oder old or oriented owned party powered quality range
related resistant scale selling shaped sized speaking specific speed style term the third thirds three two type und up
year years"""
_FIRST, _LAST = set(_FIRST_PARTS.split()), set(_LAST_PARTS.split())
# These join the parts of a longer compound, such as `mother-in-law`.
_LINKS = {"and", "by", "de", "for", "in", "of", "on", "the", "to"}


def join_broken_words(text: str) -> tuple[str, int]:
    """The text with `dis-` and `cussion` on two lines made one word, and the number of words joined."""
    breaks = list(_BREAK.finditer(text, concurrent=False)) if "\n" in text else []
    if not breaks:
        return text, 0
    # With a digit for each break, the pieces on its two sides do not pass for words.
    unbroken = _BREAK.sub("0", text, concurrent=False).lower()
    spellings = set()
    for word, following in set(_WORD.findall(unbroken, concurrent=False)):
        spellings |= {word, f"{word}-{following}"}
    parts, done = [], 0
    for found in breaks:
        if found[0][0] in "\xad¬" or _is_one_word(found["head"], found["tail"], bool(found["linked"]), spellings):
            parts.append(text[done : found.start()])
            done = found.end()
    return "".join([*parts, text[done:]]), len(parts)


def _is_one_word(head: str, tail: str, linked: bool, spellings: set[str]) -> bool:
    """`spellings` are the words and compounds in the rest of the text, which are better evidence than any rule."""
    first, last = head.lower(), tail.lower()
    if (first + last in spellings) != (f"{first}-{last}" in spellings):
        return first + last in spellings
    if min(len(head), len(tail)) < 2 or not ((head[1:] + tail).islower() or (head + tail).isupper()):
        return False
    # A short piece, such as `in`, is often a word by chance.
    if any(len(part) > 3 and part in spellings for part in (first, last)):
        return False
    return not (first in _FIRST or last in _LAST or (linked and (first in _LINKS or last in _LINKS)))
