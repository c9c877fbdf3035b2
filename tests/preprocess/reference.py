"""A slow, obvious tokenizer: a character at a time, on Python lists, with no batches and no interning."""

import unicodedata
from itertools import groupby

import ftfy
import regex
import rjieba
from opencc import OpenCC

from wordvec_tasks.stages.preprocess import patterns
from wordvec_tasks.stages.preprocess.cleaning import SUSPECT
from wordvec_tasks.stages.preprocess.rules import MAX_TOKEN_LENGTH

END = object()
INVISIBLE = regex.compile("[\xad\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufe00-\ufe0f\ufeff]")
SIMPLIFIER = OpenCC("t2s")


def chunks(text):
    return regex.findall(r"\P{White_Space}+", text)


def is_han(character):
    return bool(patterns.HAN.match(character))


def is_letter(character):
    return bool(regex.match(r"[\p{L}\p{M}\p{N}]", character)) and not is_han(character)


def is_digit(character):
    return bool(regex.match(r"\p{Nd}", character))


def word_end(text, start):
    """Where the word that starts here ends, or `start` if none does."""

    def at(place):
        return text[place : place + 1]

    def is_initial(place):
        return regex.match(r"[\p{Lu}\p{Ll}]", at(place)) and not is_letter(at(place + 1))

    def joins(place):
        if at(place) in ("'", "\u200c", "\u200d"):
            return is_letter(at(place + 1))
        digits = [is_digit(at(place + step)) for step in (-1, 1, 2, 3, 4)]
        return (at(place) == "." and all(digits[:2])) or (at(place) == "," and digits == [True] * 4 + [False])

    if not is_letter(at(start)) or regex.match(r"\p{M}", at(start)):
        return start
    end = start + 1
    while is_initial(start) and at(end) == "." and is_initial(end + 1):
        end += 2
    if end > start + 1:
        return end + (at(end) == ".")
    while is_letter(at(end)) or joins(end):
        end += 1
    return end


def segment(run):
    """The segmenter's words, except that it may not cut between two characters of other scripts."""
    groups = []
    for piece in rjieba.cut(run):
        if groups and not is_han(groups[-1][-1][-1]) and not is_han(piece[0]):
            groups[-1].append(piece)
        else:
            groups.append([piece])
    words = []
    for group in groups:
        cuts = {sum(map(len, group[:count])) for count in range(1, len(group))}
        place, joined = 0, ""
        for han, characters in groupby("".join(group), is_han):
            stretch = "".join(characters)
            torn = not han and any(place < cut < place + len(stretch) for cut in cuts)
            joined += f" {stretch} " if torn else stretch
            place += len(stretch)
        words += joined.split()
    return words


def scan(text):
    place = 0
    while place < len(text):
        end = word_end(text, place)
        if is_han(text[end : end + 1]):
            while is_han(text[end : end + 1]):
                end = word_end(text, end + 1)
            yield from segment(text[place:end])
        elif end > place:
            yield text[place:end]
        else:
            end += 1
            if not regex.match(r"[\p{White_Space}\p{Cc}\p{Cf}]", text[place]):
                yield text[place]
        place = end


class Reference:
    def __init__(self, settings, lexicon):
        self.settings = settings
        self.raw = settings.tokenizer == "words"
        self.entries = {self.token_for(entry) for entry in lexicon.dictionary}
        self.stopwords = {self.token_for(entry) for entry in lexicon.stopwords}
        self.terms = [entry for entry in self.entries if len(entry) > 1 and word_end(entry, 0) < len(entry)]
        spaced = [*lexicon.stopwords, *(entry.replace("_", " ") for entry in lexicon.dictionary)]
        self.phrases = [
            ([word for word, _ in self.spell(entry)], self.token_for(entry)) for entry in spaced if " " in entry
        ]

    def normalize(self, text):
        if self.raw:
            text = patterns.ENTITY.sub(lambda entity: ftfy.fixes.unescape_html("&" + entity[1]), text)
            text = unicodedata.normalize("NFKC", INVISIBLE.sub("", text).replace("’", "'").replace("´", "'"))
        return SIMPLIFIER.convert(text) if self.settings.simplify_chinese else text

    def lower(self, text):
        return text.lower() if self.settings.lowercase else text

    def token_for(self, entry):
        return self.lower("_".join(chunks(self.normalize(entry))))

    def term_at(self, text, start):
        def inside(place):
            return place > 0 and is_letter(text[place - 1]) and is_letter(text[place : place + 1])

        for term in sorted(self.terms, key=len, reverse=True):
            end = start + len(term)
            if self.lower(text[start:end]) == term and not inside(start) and not inside(end):
                return text[start:end]
        return None

    def free_words(self, text):
        done = 0
        for end in patterns.SENTENCE_END.finditer(text) if self.settings.sentences else ():
            yield from [*scan(text[done : end.end()]), END]
            done = end.end()
        yield from scan(text[done:])

    def words(self, chunk):
        for index, part in enumerate(patterns.LINK.split(chunk)):
            if index % 2:
                yield part
                continue
            done = 0
            for place in range(len(part)):
                if place >= done and (term := self.term_at(part, place)):
                    yield from [*self.free_words(part[done:place]), term]
                    done = place + len(term)
            yield from self.free_words(part[done:])

    def spell(self, text):
        """Pairs of a word, or END, and the tag that it keeps."""
        if self.raw and self.settings.tags == "none":
            for chunk in chunks(self.normalize(text)):
                yield from ((word if word is END else self.lower(word), "") for word in self.words(chunk))
            return
        for chunk in chunks(text):
            word, _, tag = chunk.rpartition("/")
            if self.settings.tags == "none" or not word or not tag or tag[0] in "0123456789":
                word, tag = chunk, ""
            if word := "_".join(chunks(self.normalize(word))):
                yield self.lower(word), "/" + tag if tag and self.settings.tags == "keep" else ""
            if self.settings.sentences and len(word) in [end.end() for end in patterns.SENTENCE_END.finditer(word)]:
                yield END, ""

    def clean(self, row):
        if self.raw:
            row = "\n".join(ftfy.fix_encoding(x) if regex.search(SUSPECT, x) else x for x in row.split("\n"))
        for pattern in self.settings.remove:
            row = regex.sub(pattern, " ", row, flags=regex.MULTILINE)
        return row

    def is_wanted(self, word, tag):
        is_mark = not regex.search(r"[\p{L}\p{N}]", word) and word not in self.entries
        drops_marks = self.raw and self.settings.punctuation == "drop"
        return len(word + tag) <= MAX_TOKEN_LENGTH and word not in self.stopwords and not (is_mark and drops_marks)

    def sentences(self, rows):
        """The non-empty lists of tokens that one document gives."""
        pairs = [pair for row in rows for pair in self.spell(self.clean(row))]
        found = [[]]
        while pairs:
            fits = [item for item in self.phrases if item[0] == [word for word, _ in pairs[: len(item[0])]]]
            words, word = max(fits, key=lambda item: len(item[0]), default=([pairs[0][0]], pairs[0][0]))
            tag, pairs = pairs[len(words) - 1][1], pairs[len(words) :]
            if word is END:
                found.append([])
            elif self.is_wanted(word, tag):
                found[-1].append(word + tag)
        return [tokens for tokens in found if tokens]
