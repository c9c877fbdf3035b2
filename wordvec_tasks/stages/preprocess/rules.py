"""What the tokens of a text are. `split_text` applies these rules to one text, `tokenize` to a corpus."""

from collections import Counter
from functools import lru_cache
from threading import Lock

import numpy as np
import regex

from wordvec_tasks.stages.preprocess import chinese, patterns
from wordvec_tasks.stages.preprocess.cleaning import normalize, repair, space_wide_marks, strip_terminal_codes
from wordvec_tasks.stages.preprocess.entities import decode_entities, decode_open_entities
from wordvec_tasks.stages.preprocess.hyphens import join_broken_words
from wordvec_tasks.stages.preprocess.lexicon import NO_LEXICON, Lexicon
from wordvec_tasks.stages.preprocess.patterns import SENTENCE_BREAK
from wordvec_tasks.stages.preprocess.phrases import Phrases
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings
from wordvec_tasks.stages.preprocess.tags import split_tag, unbracket
from wordvec_tasks.stages.preprocess.terms import Terms

MAX_TOKEN_LENGTH = 2048
"""In characters: room for a long URL. What is longer is encoded data, and is dropped and counted."""

# Every `regex` call here passes `concurrent=False`: by default each match gives up the GIL and waits to get it back.


class Rules:
    """Settings and a lexicon, made ready to apply. Threads may share one."""

    def __init__(self, settings: PreprocessSettings, lexicon: Lexicon) -> None:
        self.settings = settings
        self.mends = settings.tokenizer == "words"
        self.finds_words = self.mends and settings.tags == "none"
        self.drops_punctuation = self.mends and settings.punctuation == "drop"
        self.second_edition = settings.edition >= 2
        self._unwanted = [regex.compile(pattern, regex.MULTILINE) for pattern in settings.remove]

        entries = self._entries(lexicon.dictionary)
        stop_entries = self._entries(lexicon.stopwords)
        self._dictionary = set(entries.values())
        # As written too, since a tag keeps its case.
        self.stopwords = {*stop_entries.values(), *lexicon.stopwords}
        self.terms = Terms(self._dictionary if self.finds_words else (), settings.lowercase)
        spaced = {entry.replace("_", " "): token for entry, token in entries.items() if token == token.strip("_")}
        self.phrases = self._phrases(stop_entries | spaced)

        signs = [patterns.NOT_PLAIN if self.mends else r"[^\x00-\x7f]"]
        signs += [rf"\x{ord(mark):02x}" for mark in sorted(self.terms.ascii_marks)]
        signs += [patterns.MAY_END_SENTENCE] * settings.sentences + ["/"] * (settings.tags != "none")
        self.not_plain = "|".join(signs)
        """For Arrow and `re`. A chunk in which this finds nothing can be split by a table of ASCII characters."""

    def prepare(self, text: str, tally: Counter[str]) -> str:
        """The steps that need a whole text, and not only a chunk between spaces. `tally` counts what they change."""
        if text.isascii() and text.isprintable() and not self._unwanted:
            return text
        changes = {}
        if self.mends:
            text, changes["repaired"] = repair(text)
        for pattern in self._unwanted:
            text, matches = pattern.subn(" ", text, concurrent=False)
            tally["removed_matches"] += matches
        if self.mends and self.second_edition:
            text, changes["terminal_codes"] = strip_terminal_codes(text)
        if self.finds_words and self.settings.join_broken_words:
            text, changes["line_end_hyphens"] = join_broken_words(text)
        if any(changes.values()):
            tally.update(changes)
        return text

    def is_segmented(self, text: str) -> bool:
        """Whether the Chinese words of a prepared text have their spaces already."""
        kind = self.settings.chinese
        return self.finds_words and (chinese.is_segmented(text) if kind == "auto" else kind == "segmented")

    def spell(self, chunks: list[str], segmented: bool = False) -> list[str]:
        """The tokens of each chunk of text, with spaces between them. No chunk may hold a line end.

        Punctuation is still among the tokens, and so is `SENTENCE_BREAK` if sentences are wanted. The chunks are
        worked on as the lines of one text, which leaves Python little to do for each.
        """
        if not chunks:
            return []
        text = "\n".join(chunks)
        if self.finds_words:
            text = space_wide_marks(text) if self.second_edition else text
            text = self._lower(self._space_words(self._normalize(text), segmented))
        elif self.settings.tags != "none" or self.settings.sentences:
            text = self._respell_tokens(text)
        else:
            text = self._lower(self._normalize(text))
        return text.split("\n")

    def word_of(self, token: str) -> str:
        """The token without the tag that it may have kept."""
        return split_tag(token)[0] if self.settings.tags == "keep" else token

    def phrase_token(self, phrase: int, last_token: str) -> str:
        """The token for a place in `phrases.joined`. It has the tag of the phrase's last word."""
        return self.phrases.joined[phrase] + last_token.removeprefix(self.word_of(last_token))

    def reason_to_drop(self, token: str) -> str | None:
        word = self.word_of(token)
        if token == SENTENCE_BREAK:
            return "sentence_breaks"
        if len(token) > MAX_TOKEN_LENGTH:
            return "overlong_tokens"
        if self.drops_punctuation and word not in self._dictionary and _is_punctuation(word):
            return "punctuation"
        return "stopwords" if word in self.stopwords or token in self.stopwords else None

    def _normalize(self, text: str) -> str:
        if self.mends and "&" in text:
            text = decode_entities(text)
            text = decode_open_entities(text) if self.second_edition else text
        text = normalize(text) if self.mends else text
        text = chinese.simplify(text) if self.settings.simplify_chinese else text
        return patterns.OTHER_SPACE.sub(" ", text)

    def _lower(self, text: str) -> str:
        if not self.settings.lowercase:
            return text
        # `lower` makes an `i` with a second dot of `İ`.
        return text.lower().replace("i\u0307", "i") if self.second_edition else text.lower()

    def _space_words(self, text: str, segmented: bool) -> str:
        runs: list[str] = []
        tokens: list[str | None] = []
        for place, part in enumerate(self._split_off_whole_tokens(text)):
            if place % 2:
                tokens.append(part)
                continue
            if self.settings.sentences:
                part = patterns.SENTENCE_END.sub(rf"\g<0>{SENTENCE_BREAK}", part, concurrent=False)
            # A gap and the two groups for each match. The tuples of `findall` would keep the garbage collector busy.
            pieces = patterns.TOKEN.split(part, concurrent=False)
            runs += filter(None, pieces[2::3])
            tokens += pieces[1::3]
        if runs and not segmented:
            spaced = chinese.segment("\n".join(runs), as_simplified=self.second_edition)
            runs = patterns.TORN_WORD.sub(lambda torn: f" {torn[0].replace(' ', '')} ", spaced).split("\n")
        words = iter(runs)
        return " ".join([token or next(words) for token in tokens])

    def _split_off_whole_tokens(self, text: str) -> list[str]:
        """Links and dictionary terms at the odd places, and the text around them at the even ones."""
        parts: list[str] = []
        for place, part in enumerate(_split_links(text)):
            parts += [part] if place % 2 else self.terms.split(part)
        return parts

    def _respell_tokens(self, text: str) -> str:
        """For text whose token boundaries are given, but whose tags or sentence ends must be seen to."""
        lines = [patterns.CHUNK.findall(line) for line in patterns.OTHER_SPACE.sub(" ", text).split("\n")]
        tagged = self.settings.tags != "none"
        pairs = [split_tag(unbracket(token)) if tagged else (token, "") for line in lines for token in line]
        words = self._normalize("\n".join(word for word, _ in pairs)).split("\n")
        tokens = (self._respell(word, tag) for word, (_, tag) in zip(words, pairs, strict=False))
        return "\n".join(" ".join([next(tokens) for _ in line]) for line in lines)

    def _respell(self, word: str, tag: str) -> str:
        word = _join(word)
        token = self._lower(word) + (tag if word and self.settings.tags == "keep" else "")
        return f"{token} {SENTENCE_BREAK}" if self.settings.sentences and _ends_sentence(word) else token

    def _entries(self, written: tuple[str, ...]) -> dict[str, str]:
        """Each entry, normalised like the text, and the token that stands for it."""
        entries = self._normalize("\n".join(" ".join(entry.split()) for entry in written)).split("\n")
        tokens = self._lower("\n".join(map(_join, entries))).split("\n")
        return {entry: token for entry, token in zip(entries, tokens, strict=True) if token}

    def _phrases(self, entries: dict[str, str]) -> Phrases:
        several = [entry for entry in entries if " " in entry]
        joined = {}
        # The Chinese words of an entry may be spelled in one way in raw text, and in another in segmented text.
        for segmented in {"auto": [False, True], "raw": [False], "segmented": [True]}[self.settings.chinese]:
            chunks = [chunk for chunk in set(" ".join(several).split(" ")) if not (chunk.isascii() and chunk.isalnum())]
            spelled = dict(zip(chunks, self.spell(chunks, segmented), strict=True))
            for entry in several:
                if entry.isascii() and entry.replace(" ", "").isalnum():
                    words = self._lower(entry).split()
                else:
                    line = " ".join([spelled.get(chunk, self._lower(chunk)) for chunk in entry.split(" ")])
                    words = list(map(self.word_of, patterns.CHUNK.findall(line.rstrip(f" {SENTENCE_BREAK}"))))
                if len(words) > 1:
                    joined[tuple(words)] = entries[entry]
            several = [entry for entry in several if not entry.isascii()]
        return Phrases(joined)


_cached_rules, _building = lru_cache(maxsize=4)(Rules), Lock()


def rules_for(settings: PreprocessSettings, lexicon: Lexicon) -> Rules:
    """Built once, also when several shards ask at the same time."""
    with _building:
        return _cached_rules(settings, lexicon)


def split_text(text: str, settings: PreprocessSettings, lexicon: Lexicon = NO_LEXICON) -> list[str]:
    """The tokens that this text would give as a document of the corpus."""
    rules = rules_for(settings, lexicon)
    text = rules.prepare(text, Counter())
    tokens = patterns.CHUNK.findall(" ".join(rules.spell(patterns.CHUNK.findall(text), rules.is_segmented(text))))
    if rules.phrases.joined:
        tokens = _join_phrases(tokens, rules)
    return [token for token in tokens if not rules.reason_to_drop(token)]


def _join_phrases(tokens: list[str], rules: Rules) -> list[str]:
    words = [rules.word_of(token) for token in tokens]
    codes = np.array([rules.phrases.codes.get(word, -1) for word in words], np.int32)
    joined, done = [], 0
    for start, end, phrase in zip(*rules.phrases.find(codes, np.zeros(len(codes), np.bool_)), strict=True):
        joined += [*tokens[done:start], rules.phrase_token(phrase, tokens[end - 1])]
        done = end
    return joined + tokens[done:]


def _split_links(text: str) -> list[str]:
    """Links at the odd places. Only the lines with a hint of one are searched, since the search is slow."""
    parts, done = [], 0
    for start, end in patterns.lines_with(patterns.LINK_HINT, text):
        for link in patterns.LINK.finditer(text, start, end, concurrent=False):
            parts += [text[done : link.start()], link[0]]
            done = link.end()
    return [*parts, text[done:]]


def _join(words: str) -> str:
    return "_".join(words.split() if words.isprintable() else patterns.CHUNK.findall(words))


def _is_punctuation(word: str) -> bool:
    return not word.isalnum() and not patterns.LETTER_OR_DIGIT.search(word, concurrent=False)


def _ends_sentence(word: str) -> bool:
    return any(end.end() == len(word) for end in patterns.SENTENCE_END.finditer(word, concurrent=False))
