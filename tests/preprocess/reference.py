"""A slow, obvious tokenizer: a character at a time, on Python lists, with no batches and no interning.

It follows docs/tokens.md, and imports nothing from the package.
"""

import unicodedata
from itertools import groupby

import ftfy
import regex
import rjieba
from opencc import OpenCC
from preprocess import reference_mending as mending
from preprocess.reference_shapes import has, is_han, is_letter, link_end, pieces, sentence_end, word_end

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


def simplified(character):
    in_simplified_text = character.encode("gb2312", "ignore") and character not in "後於麽"
    return SIMPLIFIER.convert(character) if "\u4e00" <= character <= "\u9fff" and not in_simplified_text else character


def segment(run, edition):
    """The segmenter's words, except that it may not cut between two characters of other scripts."""
    groups, written = [], iter(run)
    for shown in rjieba.cut("".join(map(simplified, run)) if edition > 1 else run):
        piece = "".join(next(written) for _ in shown)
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


def scan(text, segment):
    place = 0
    while place < len(text):
        end = word_end(text, place)
        if is_han(text[end : end + 1]):
            while is_han(text[end : end + 1]) or word_end(text, end) > end:
                end = max(word_end(text, end), end + 1)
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
        self.phrases = []
        for self.segmented in {"auto": [False, True], "raw": [False], "segmented": [True]}[settings.chinese]:
            self.phrases += [([word for word, _ in self.spell(x)], self.token_for(x)) for x in spaced if " " in x]

    def normalize(self, text):
        if self.raw:
            text = mending.decode_entities(text, self.settings.edition)
            text = "".join(character for character in text if ord(character) not in INVISIBLE)
            text = unicodedata.normalize("NFKC", text.replace("’", "'").replace("´", "'"))
        return SIMPLIFIER.convert(text) if self.settings.simplify_chinese else text

    def lower(self, text):
        if not self.settings.lowercase:
            return text
        return text.lower().replace("İ".lower(), "i" if self.settings.edition > 1 else "İ".lower())

    def segment(self, run):
        return [run] if self.segmented else segment(run, self.settings.edition)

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
                yield from [*scan(sentence, self.segment), END]
                sentence = ""
        yield from scan(sentence, self.segment)

    def words(self, chunk):
        for part, is_link in pieces(chunk, link_end):
            for piece, is_whole in [(part, True)] if is_link else pieces(part, self.term_end):
                yield from [piece] if is_whole else self.free_words(piece)

    def spell(self, text):
        """Pairs of a word, or END, and the tag that it keeps."""
        if self.raw and self.settings.tags == "none":
            for chunk in chunks(self.normalize(mending.space_wide_marks(text) if self.settings.edition > 1 else text)):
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
        if self.raw and self.settings.edition > 1:
            row = mending.strip_terminal_codes(row)
        if self.raw and self.settings.tags == "none" and self.settings.join_broken_words:
            row = mending.join_broken_words(row)
        return row

    def is_wanted(self, word, tag):
        is_mark = not any(has(character, "L", "N") for character in word) and word not in self.entries
        drops_marks = self.raw and self.settings.punctuation == "drop"
        return len(word + tag) <= LONGEST_TOKEN and word not in self.stopwords and not (is_mark and drops_marks)

    def sentences(self, rows):
        """The non-empty lists of tokens that one document gives."""
        pairs, kind = [], self.settings.chinese
        for row in map(self.clean, rows):
            self.segmented = mending.is_segmented(row) if kind == "auto" else kind == "segmented"
            pairs += self.spell(row)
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
