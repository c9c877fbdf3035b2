"""Made-up text in which both contexts and spelling tell a word's topic."""

from functools import cache

import numpy as np

from wordvec_tasks import CooccurrenceSettings, Corpus, count_cooccurrences

TOPICS = 30
ENDINGS = "", "s", "ed", "ing"


@cache
def stems(count):
    """Stem `n` belongs to the topic `n % TOPICS`."""
    random = np.random.default_rng(0)
    return ["".join(random.choice(list("abcfhklmoprtuvwz"), 7)) for _ in range(count)]


def lines(count, seed=0, stem_count=120):
    """A line draws on one topic, and now and then on the next."""
    random = np.random.default_rng(seed)
    rates = 1 / np.arange(1, stem_count // TOPICS + 1)
    topics = (random.integers(TOPICS, size=(count, 1)) + (random.random((count, 10)) < 0.2)) % TOPICS
    drawn = topics + TOPICS * random.choice(len(rates), topics.shape, p=rates / rates.sum())
    endings = random.choice(ENDINGS, topics.shape, p=[0.6, 0.25, 0.1, 0.05])
    return [" ".join(line) for line in np.char.add(np.array(stems(stem_count))[drawn], endings).tolist()]


def counted(texts):
    """The words in alphabetical order, with no UNK, and their matrix."""
    documents = [text.split() for text in texts]
    words, ids = np.unique([word for document in documents for word in document], return_inverse=True)
    corpus = Corpus(ids, np.cumsum([0, *map(len, documents)]))
    settings = CooccurrenceSettings(weighting="harmonic")
    return words.tolist(), count_cooccurrences(corpus, len(words), settings, has_unk=False)
