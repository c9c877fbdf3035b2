"""What the tokens of a text are. `split_text` applies these rules to one text, `tokenize` to a corpus."""

import re
from functools import lru_cache

import numpy as np
import regex

from wordvec_tasks.stages.preprocess import chinese, patterns
from wordvec_tasks.stages.preprocess.cleaning import normalize, repair
from wordvec_tasks.stages.preprocess.lexicon import NO_LEXICON, Lexicon
from wordvec_tasks.stages.preprocess.patterns import SENTENCE_BREAK
from wordvec_tasks.stages.preprocess.phrases import Phrases
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings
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
        self._unwanted = [regex.compile(pattern, regex.MULTILINE) for pattern in settings.remove]

        entries = self._entries(lexicon.dictionary)
        stop_entries = self._entries(lexicon.stopwords)
        self._dictionary = set(entries.values())
        # As written too, since a tag keeps its case.
        self.stopwords = {*stop_entries.values(), *lexicon.stopwords}
        self.terms = Terms(self._dictionary if self.finds_words else (), settings.lowercase)
        spaced = {entry.replace("_", " "): token for entry, token in entries.items() if token == token.strip("_")}
        self.phrases = self._phrases(stop_entries | spaced)

    def cut_unwanted(self, text: str) -> tuple[str, int]:
        """The text without what the `remove` patterns match, and the number of matches."""
        total = 0
        for pattern in self._unwanted:
            text, matches = pattern.subn(" ", text, concurrent=False)
            total += matches
        return text, total

    def spell(self, chunks: list[str]) -> list[str]:
        """The tokens of each chunk of text, with spaces between them. No chunk may hold a line end.

        Punctuation is still among the tokens, and so is `SENTENCE_BREAK` if sentences are wanted. The chunks are
        worked on as the lines of one text, which leaves Python little to do for each.
        """
        if not chunks:
            return []
        text = "\n".join(chunks)
        if self.finds_words:
            text = self._lower(self._space_words(self._normalize(text)))
        elif self.settings.tags != "none" or self.settings.sentences:
            text = self._respell_tokens(text)
        else:
            text = self._lower(self._normalize(text))
        return text.split("\n")

    def word_of(self, token: str) -> str:
        """The token without the tag that it may have kept."""
        return _split_tag(token)[0] if self.settings.tags == "keep" else token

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
        text = normalize(text) if self.mends else text
        text = chinese.simplify(text) if self.settings.simplify_chinese else text
        return patterns.OTHER_SPACE.sub(" ", text)

    def _lower(self, text: str) -> str:
        return text.lower() if self.settings.lowercase else text

    def _space_words(self, text: str) -> str:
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
            runs += filter(None, pieces[1::3])
            tokens += pieces[2::3]
        segmented = iter(chinese.segment(runs))
        return " ".join([token or next(segmented) for token in tokens])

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
        pairs = [_split_tag(_unbracket(token)) if tagged else (token, "") for line in lines for token in line]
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
        return {entry: token for entry in entries if (token := self._lower(_join(entry)))}

    def _phrases(self, entries: dict[str, str]) -> Phrases:
        several = [entry for entry in entries if " " in entry]
        joined = {}
        for entry, spelled in zip(several, self.spell(several), strict=True):
            tokens = patterns.CHUNK.findall(spelled.rstrip(f" {SENTENCE_BREAK}"))
            if len(tokens) > 1:
                joined[tuple(map(self.word_of, tokens))] = entries[entry]
        return Phrases(joined)


rules_for = lru_cache(maxsize=4)(Rules)


def split_text(text: str, settings: PreprocessSettings, lexicon: Lexicon = NO_LEXICON) -> list[str]:
    """The tokens that this text would give as a document of the corpus."""
    rules = rules_for(settings, lexicon)
    text, _ = rules.cut_unwanted(repair(text)[0] if rules.mends else text)
    tokens = patterns.CHUNK.findall(" ".join(rules.spell(patterns.CHUNK.findall(text))))
    if rules.phrases.joined:
        tokens = _join_phrases(tokens, rules)
    return [token for token in tokens if not rules.reason_to_drop(token)]


def _join_phrases(tokens: list[str], rules: Rules) -> list[str]:
    words = [rules.word_of(token) for token in tokens]
    codes = np.array([rules.phrases.codes.get(word, -1) for word in words], np.int32)
    joined, done = [], 0
    for start, end, phrase in zip(*rules.phrases.find(codes, np.zeros(len(codes), np.bool_)), strict=True):
        last_tag = tokens[end - 1].removeprefix(words[end - 1])
        joined += [*tokens[done:start], rules.phrases.joined[phrase] + last_tag]
        done = end
    return joined + tokens[done:]


def _split_links(text: str) -> list[str]:
    """Links at the odd places. Only the lines with a hint of one are searched, since the search is slow."""
    parts, done, searched = [], 0, 0
    while hint := patterns.LINK_HINT.search(text, searched):
        start = text.rfind("\n", 0, hint.start()) + 1
        searched = text.find("\n", hint.end()) + 1 or len(text)
        for link in patterns.LINK.finditer(text, start, searched, concurrent=False):
            parts += [text[done : link.start()], link[0]]
            done = link.end()
    return [*parts, text[done:]]


def _split_tag(token: str) -> tuple[str, str]:
    """The word, and the tag with its slash."""
    tag = patterns.TAG.search(token)
    return (token[: tag.end(1)], token[tag.end(1) :]) if tag else (token, "")


def _unbracket(token: str) -> str:
    """The People's Daily corpus brackets compounds, as in `[中央/n 电视台/n]nt`."""
    return re.sub(r"^\[(?=[^/\]]+/)|(?<=[A-Za-z])\][A-Za-z]+$", "", token) if "/" in token else token


def _join(words: str) -> str:
    return "_".join(patterns.CHUNK.findall(words))


def _is_punctuation(word: str) -> bool:
    return not patterns.LETTER_OR_DIGIT.search(word, concurrent=False)


def _ends_sentence(word: str) -> bool:
    return any(end.end() == len(word) for end in patterns.SENTENCE_END.finditer(word, concurrent=False))
