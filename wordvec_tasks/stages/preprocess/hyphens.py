"""Words that a hyphen breaks at the end of a line, as in books and in text copied from PDF files."""

import regex

MAY_BREAK_WORD = "[-\u2010\xad¬][ \t\r]*\n"
"""What every such text holds. Arrow reads this pattern too."""

_CASED = r"[\p{Lu}\p{Ll}\p{M}]"
# The hyphen comes first in the pattern, since searching for it is fast. In a list, the next item may end in one too.
_BREAK = regex.compile(
    rf"[-\u2010\xad¬](?<=(?<![\w/@=])(?P<head>{_CASED}{{1,40}}).)[ \t\r]*+\n[ \t]*+"
    rf"(?=(?P<tail>{_CASED}++)(?![-\u2010](?!\S)))"
)
_WORD = regex.compile(r"(\w++)(?=[-\u2010](\w++))?")

# Syllables that often begin or end English words, but are no words themselves, nor prefixes that take a hyphen.
_FIRST_SYLLABLES = """ab ac af ag ap ar au cen cer char col com con cor coun cre cul cur di dif dis dur ef elec em en es
ev fa fam fi fol fur ger gov hu im lan lo mem mil mo mu na nu ob oc par pe peo po pos pres pri rea ro sep ser sev sig
spe sta struc stu suc sup sur sys tem ter tra ver vi"""
_LAST_SYLLABLES = """ably ages ally als ance ances ant ants ary ate ated ates ation ations ber bers ble bles cal cally
cate cated cial cially cient cle cles dent dents der ders ed ence ences ent ents er eral ered ern ers ery est ful ger
gle ial ian ians ible ic ical ically ics ied ies ily ing ings ion ions ious ism ist ists ities ity ive ize ized lar
lated lished ly ment ments nal nally ness ning ogy ory ous ple ples ral ries sion sions sis sity sive tain tal tance
tant tary ted ter tered ters ther tial tic tics ties ting tion tional tions tive tively tives tle tor tors tory tual
tural ture tures ty ual ular"""
_FIRST, _LAST = set(_FIRST_SYLLABLES.split()), set(_LAST_SYLLABLES.split())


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
        if found[0][0] in "\xad¬" or _is_one_word(found["head"], found["tail"], spellings):
            parts.append(text[done : found.start()])
            done = found.end()
    return "".join([*parts, text[done:]]), len(parts)


def _is_one_word(head: str, tail: str, spellings: set[str]) -> bool:
    """Only with evidence. `spellings` are the words and compounds in the rest of the text."""
    first, last = head.lower(), tail.lower()
    if f"{first}-{last}" in spellings or first + last in spellings:
        return f"{first}-{last}" not in spellings
    is_spelled_as_one = len(head) > 1 and ((head[1:] + tail).islower() or (head + tail).isupper())
    return is_spelled_as_one and len(tail) > 1 and (first in _FIRST or last in _LAST)
