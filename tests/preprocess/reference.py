"""A slow, obvious tokenizer: a character at a time, on Python lists, with no batches and no interning.

It follows docs/tokens.md, and imports nothing from the package.
"""

import unicodedata
from itertools import groupby

import ftfy
import regex
import rjieba
from opencc import OpenCC
from preprocess.reference_shapes import entity_end, has, is_han, is_letter, link_end, pieces, sentence_end, word_end

END = object()
LONGEST_TOKEN = 2048
INVISIBLE = {
    0xAD,
    0x200E,
    0x200F,
    *range(0x202A, 0x202F),
    0x2060,
    *range(0x2066, 0x206A),
    *range(0xFE00, 0xFE10),
    0xFEFF,
}
SIMPLIFIER = OpenCC("t2s")


def chunks(text):
    return ["".join(run) for is_space, run in groupby(text, lambda x: has(x, "White_Space")) if not is_space]


def decode(entity):
    """However often it was escaped again."""
    return ftfy.fixes.unescape_html("&" + entity[1:].split(";")[-2] + ";")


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
            if not has(text[place], "White_Space", "Cc", "Cf"):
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
            text = "".join(decode(piece) if is_entity else piece for piece, is_entity in pieces(text, entity_end))
            text = "".join(character for character in text if ord(character) not in INVISIBLE)
            text = unicodedata.normalize("NFKC", text.replace("’", "'").replace("´", "'"))
        return SIMPLIFIER.convert(text) if self.settings.simplify_chinese else text

    def lower(self, text):
        return text.lower() if self.settings.lowercase else text

    def token_for(self, entry):
        return self.lower("_".join(chunks(self.normalize(entry))))

    def term_end(self, text, start):
        def inside(place):
            return place > 0 and is_letter(text[place - 1]) and is_letter(text[place : place + 1])

        for term in sorted(self.terms, key=len, reverse=True):
            end = start + len(term)
            if self.lower(text[start:end]) == term and not inside(start) and not inside(end):
                return end
        return start

    def free_words(self, text):
        sentence = ""
        for piece, ends in pieces(text, sentence_end):
            sentence += piece
            if ends and self.settings.sentences:
                yield from [*scan(sentence), END]
                sentence = ""
        yield from scan(sentence)

    def words(self, chunk):
        for part, is_link in pieces(chunk, link_end):
            for piece, is_whole in [(part, True)] if is_link else pieces(part, self.term_end):
                yield from [piece] if is_whole else self.free_words(piece)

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
            if self.settings.sentences and word and list(pieces(word, sentence_end))[-1][0] == "":
                yield END, ""

    def clean(self, row):
        if self.raw:
            row = "\n".join(map(ftfy.fix_encoding, row.split("\n")))
        for pattern in self.settings.remove:
            row = regex.sub(pattern, " ", row, flags=regex.MULTILINE)
        return row

    def is_wanted(self, word, tag):
        is_mark = not any(has(character, "L", "N") for character in word) and word not in self.entries
        drops_marks = self.raw and self.settings.punctuation == "drop"
        return len(word + tag) <= LONGEST_TOKEN and word not in self.stopwords and not (is_mark and drops_marks)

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
