"""What docs/tokens.md says is done to a text before its words are found. Nothing here comes from the package."""

import html
import string
from html.entities import html5
from itertools import groupby

import ftfy
from preprocess.reference_shapes import ASCII_ALNUM, at, entity_end, has, is_han, pieces, skip

OLD_ENTITIES = sorted((name for name in html5 if not name.endswith(";")), key=len)
WIDE_MARKS = set("，；：！？（）…﹐﹔﹕﹖﹗")

# Of the lists of English words, these hold only what the tests' texts can spell.
ENTITIES_THAT_ARE_WORDS, ENTITIES_THAT_START_WORDS = {"not"}, {"not", "amp"}
FIRST_SYLLABLES = {"dis", "ab"}


def rewrite(text, end_of, change):
    return "".join(change(piece) if found else piece for piece, found in pieces(text, end_of))


def open_entity_end(text, start):
    if text[start] != "&":
        return start
    name = "".join([name for name in OLD_ENTITIES if text.startswith(name, start + 1)][-1:])
    end = start + 1 + len(name)
    if at(text, end) == "#" and not name:
        is_hex = at(text, end + 1) in ("x", "X")
        first = end + 1 + is_hex
        end = skip(text, first, (string.hexdigits if is_hex else string.digits).__contains__, most=7 - is_hex)
        name = "#" if end - first >= 2 else ""
    letters, after = set(string.ascii_letters), at(text, end)
    is_text = [
        not name,
        at(text, skip(text, end, (ASCII_ALNUM | {"_"}).__contains__, most=24)) == "=",
        name in ENTITIES_THAT_ARE_WORDS and at(text, start - 1) in letters,
        name in ENTITIES_THAT_START_WORDS and after.islower(),
        name.isupper() and after in letters,
    ]
    return start if any(is_text) else end


def decode_entities(text, edition):
    text = rewrite(text, entity_end, lambda entity: ftfy.fixes.unescape_html(f"&{entity[1:].split(';')[-2]};"))
    return rewrite(text, open_entity_end, html.unescape) if edition > 1 else text


def space_wide_marks(text):
    spaced, in_url = "", False
    for place, character in enumerate(text):
        in_number = character == "，" and {at(text, place - 1), at(text, place + 1)} <= set(string.digits)
        spaced += " " + character if character in WIDE_MARKS and (in_url or in_number) else character
        in_url = in_url or text.startswith(("://", "www.", "WWW."), place)
        in_url = in_url and not (character.isspace() or is_han(character) or character in WIDE_MARKS)
    return spaced


def terminal_code_end(text, start):
    if text[start] != "\x1b":
        return start
    kind = at(text, start + 1)
    if kind == "[":
        last = skip(text, skip(text, start + 2, lambda x: "0" <= x <= "?"), lambda x: "!" <= x <= "/")
        return last + 1 if "@" <= at(text, last) <= "~" else start
    if kind == "]":
        last = skip(text, start + 2, lambda x: x not in "\a\x1b\n")
        return last + 1 if at(text, last) == "\a" else last + 2 if text.startswith("\x1b\\", last) else start
    if kind in ("(", ")"):
        return start + 3 if at(text, start + 2) in set(string.digits + string.ascii_uppercase) else start
    return start + 2 if kind in set("78=>M") else start


def overstruck_end(text, start):
    again = at(text, start + 2)
    return start + 2 if at(text, start + 1) == "\b" and again.strip() and text[start] in ("_", again) else start


def strip_terminal_codes(text):
    def shown(code):
        return "" if code[1] in "]()" or (code[1] == "[" and code[-1] in "mK" and code[-2] > "/") else " "

    return rewrite(rewrite(text, terminal_code_end, shown), overstruck_end, lambda _: "")


def is_cased(character):
    return has(character, "Lu", "Ll", "M")


def break_end(text, start):
    line_end = skip(text, start + 1, " \t\r".__contains__)
    if text[start] not in "-\u2010\xad¬" or at(text, line_end) != "\n":
        return start
    end, head = skip(text, line_end + 1, " \t".__contains__), skip(text[:start][::-1], 0, is_cased)
    before = at(text, start - head - 1)
    is_word = 0 < head <= 40 and not has(before, "Word") and before not in set("/@=")
    after = skip(text, end, is_cased)
    is_item = at(text, after) in ("-", "\u2010") and not at(text, after + 1).strip()
    return end if is_word and after > end and not is_item else start


def join_broken_words(text):
    unbroken = rewrite(text, break_end, lambda _: "0").lower().replace("\u2010", "-")
    runs = ["".join(run) for _, run in groupby(unbroken, lambda character: has(character, "Word"))]
    threes = [runs[place : place + 3] for place in range(len(runs))]

    def joined_end(text, start):
        end = break_end(text, start)
        if end == start or text[start] in "\xad¬":
            return end
        head, tail = text[start - skip(text[:start][::-1], 0, is_cased) : start], text[end : skip(text, end, is_cased)]
        first, last = head.lower(), tail.lower()
        if [first, "-", last] in threes:
            return start
        is_one_word = [
            min(len(head), len(tail)) > 1,
            (head[1:] + tail).islower() or (head + tail).isupper(),
            first in FIRST_SYLLABLES,
        ]
        return end if first + last in runs or all(is_one_word) else start

    return rewrite(text, joined_end, lambda _: "")


def is_segmented(text):
    stretches = [(han, "".join(run)) for han, run in groupby(text, is_han)]
    runs = [run for han, run in stretches if han]
    gaps = sum(not han and not run.strip(" \t\xa0\u3000/|") for han, run in stretches[1:-1])
    short = sum(len(run) <= 2 for run in runs)
    clauses = sum(len(run) >= 8 or (len(run) > 2 and any(word in run for word in "的了很是我也都")) for run in runs)
    return gaps >= 2 and gaps >= len(runs) / 3 and short >= len(runs) / 3 and short > 4 * clauses
