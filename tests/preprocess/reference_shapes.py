"""The shapes that docs/tokens.md describes, found a character at a time. Nothing here comes from the package.

Each `*_end` function takes a text and a place, and returns where the shape that starts there ends, or the same place.
"""

import string
from functools import cache

import regex

HAN_BLOCKS = [(0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF)]
ASCII_ALNUM = set(string.ascii_letters + string.digits)
STOPS = set("!?。！？।؟")
CLOSERS = set("\"')]”’»」』》）】")
ABBREVIATIONS = {
    *["mr", "mrs", "ms", "dr", "prof", "rev", "hon", "gen", "col", "capt", "lt", "sgt", "sen", "gov", "st", "mt"],
    *["jr", "sr", "vs", "cf", "fig", "vol", "pp", "etc", "inc", "ltd", "corp"],
}


@cache
def has(character, *properties):
    """Python's own Unicode tables are older than those of `regex`."""
    return any(regex.match(rf"\p{{{name}}}", character) for name in properties)


def at(text, place):
    return text[place] if 0 <= place < len(text) else ""


def skip(text, place, test, most=None):
    """The place after the characters that pass the test."""
    end = place
    while end < len(text) and end - place != most and test(text[end]):
        end += 1
    return end


def is_han(character):
    return bool(character) and any(first <= ord(character) <= last for first, last in HAN_BLOCKS)


def is_letter(character):
    return has(character, "L", "M", "N") and not is_han(character)


def letter_or(marks):
    return lambda character: is_letter(character) or character in set(marks)


def word_end(text, start):
    def is_initial(place):
        return has(at(text, place), "Lu", "Ll") and not is_letter(at(text, place + 1))

    def joins(place):
        mark = at(text, place)
        if mark in ("'", "\u200c", "\u200d"):
            return is_letter(at(text, place + 1))
        digits = [has(at(text, place + step), "Nd") for step in (-1, 1, 2, 3, 4)]
        return (mark == "." and all(digits[:2])) or (mark == "," and digits == [True] * 4 + [False])

    if not is_letter(at(text, start)) or has(text[start], "M"):
        return start
    end = start + 1
    while is_initial(start) and at(text, end) == "." and is_initial(end + 1):
        end += 2
    if end > start + 1:
        return end + (at(text, end) == ".")
    while is_letter(at(text, end)) or joins(end):
        end += 1
    return end


def url_end(text, start):
    scheme = skip(text, start, ASCII_ALNUM.__contains__)
    if 2 <= scheme - start <= 16 and text[start].isalpha() and text.startswith("://", scheme):
        place = scheme + 3
    elif text.startswith(("www.", "WWW."), start) and is_letter(at(text, start + 4)):
        place = start + 4
    else:
        return start
    end, may_end = start, letter_or("/=_#%&+~@$-")
    while True:
        place = skip(text, place, ".,;:!?'*".__contains__)
        closing = skip(text, place + 1, lambda character: may_end(character) or character in ".,'", most=200)
        if may_end(at(text, place)):
            end = place = place + 1
        elif at(text, place) == "(" and closing > place + 1 and at(text, closing) == ")":
            end = place = closing + 1
        else:
            return end


def email_end(text, start):
    sign = skip(text, start, letter_or("._%+-"), most=64)
    if not is_letter(at(text, start)) or at(text, sign) != "@":
        return start
    end, labels = sign, 0
    while labels < 9 and at(text, end) == ("." if labels else "@") and is_letter(at(text, end + 1)):
        end, labels = skip(text, end + 1, letter_or("-"), most=63), labels + 1
    return end if labels > 1 else start


def link_end(text, start):
    if is_letter(at(text, start - 1)):
        return start
    end = url_end(text, start)
    return end if end > start else email_end(text, start)


def is_shortened(before):
    """Whether a point after this text belongs to an abbreviation or an initial."""
    backwards = before[::-1]
    word = backwards[: skip(backwards, 0, is_letter)][::-1]
    if word.casefold() in ABBREVIATIONS or (len(word) == 1 and has(word, "Lu") and word != "I"):
        return True
    both_cased = all(has(at(backwards, place), "Lu", "Ll") for place in (0, 2))
    return both_cased and backwards[1] == "." and not is_letter(at(backwards, 3))


def sentence_end(text, start):
    if text[start] == ".":
        after = at(text, skip(text, start + 1, CLOSERS.__contains__))
        if at(text, start - 1) == "." or is_shortened(text[:start]) or (after and not is_han(after)):
            return start
    elif text[start] not in STOPS:
        return start
    return skip(text, skip(text, start, (STOPS | {"."}).__contains__), CLOSERS.__contains__)


def entity_end(text, start):
    if text[start] != "&":
        return start
    for escapes in (3, 2, 1, 0):
        if text.startswith("amp;" * escapes, start + 1):
            name = start + 1 + 4 * escapes
            name += at(text, name) == "#"
            end = skip(text, name, ASCII_ALNUM.__contains__, most=24)
            if end > name and at(text, end) == ";":
                return end + 1
    return start


def pieces(text, end_of):
    """The text from left to right, as pairs of a piece and whether it has the shape."""
    done = place = 0
    while place < len(text):
        if (end := end_of(text, place)) > place:
            yield from [(text[done:place], False), (text[place:end], True)]
            done = end
        place = max(end, place + 1)
    yield text[done:], False
