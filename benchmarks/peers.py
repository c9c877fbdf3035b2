"""The peers' side of each comparison, one process each: `python peers.py JOB RESULT.npz ARGUMENT...`.

A job loads its input and libraries, and returns the work to be timed. That returns arrays to check agreement with.
"""

import random
import sys
import tempfile
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
import scipy.sparse
from measuring import CORES

Work = Callable[[], dict[str, Any]]

SIZE = 50_000
TOP = 20


def _lines(path: str) -> Iterator[str]:
    with Path(path).open(encoding="utf-8") as file:
        yield from file


def _counted(model: Any) -> dict[str, Any]:
    return {"words": model.wv.index_to_key, "counts": model.wv.expandos["count"]}


def _documents(release: str) -> list[np.ndarray]:
    tables = (pq.read_table(part) for part in sorted(Path(release).glob("corpus/*.parquet")))
    return [ids for table in tables for ids in table["ids"].to_numpy()]


def gensim_raw_vocabulary(path: str) -> Work:
    from gensim.models import Word2Vec
    from gensim.utils import simple_preprocess

    def work() -> dict[str, Any]:
        model = Word2Vec(vector_size=1, min_count=1, max_final_vocab=SIZE)
        model.build_vocab(map(simple_preprocess, _lines(path)))
        return _counted(model)

    return work


def gensim_vocabulary(path: str) -> Work:
    from gensim.models import Word2Vec

    def work() -> dict[str, Any]:
        model = Word2Vec(vector_size=1, min_count=1, max_final_vocab=SIZE)
        model.build_vocab(corpus_file=path)
        return _counted(model)

    return work


def jieba_tokens(path: str) -> Work:
    import jieba

    def work() -> dict[str, Any]:
        counts = Counter(word for line in _lines(path) for word in jieba.cut(line))
        return {"words": [word for word, _ in counts.most_common(2000)]}

    return work


def scipy_cooccurrence(release: str, window: str) -> Work:
    documents = _documents(release)
    ids = np.concatenate(documents)
    owners = np.repeat(np.arange(len(documents), dtype=np.int32), [len(document) for document in documents])

    def work() -> dict[str, Any]:
        right = scipy.sparse.csr_array((SIZE, SIZE), dtype=np.int64)
        for offset in range(1, int(window) + 1):
            together = owners[offset:] == owners[:-offset]
            pairs = ids[:-offset][together], ids[offset:][together]
            right += scipy.sparse.coo_array((np.ones(len(pairs[0]), np.int64), pairs), (SIZE, SIZE)).tocsr()
        matrix = right + right.T
        return {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}

    return work


def sklearn_vectors(release: str, iterations: str) -> Work:
    from sklearn.utils.extmath import randomized_svd

    counts = scipy.sparse.load_npz(f"{release}/cooccurrence.npz")

    def work() -> dict[str, Any]:
        words, contexts = np.asarray(counts.sum(1)).ravel(), np.asarray(counts.sum(0)).ravel() ** 0.75
        expected = np.repeat(words, np.diff(counts.indptr)) * (contexts / contexts.sum())[counts.indices]
        cells = np.log1p(counts.data / expected, dtype=np.float32)
        filled, squares = np.bincount(counts.indices, minlength=SIZE), np.bincount(counts.indices, cells**2, SIZE)
        cells *= (filled / (filled + 50) / squares**0.3).astype(np.float32)[counts.indices]
        matrix = scipy.sparse.csr_array((cells, counts.indices, counts.indptr), counts.shape)
        left, values, _ = randomized_svd(matrix, 300, n_iter=int(iterations), random_state=0)
        return {"vectors": left * values**0.45}

    return work


def faiss_neighbors(release: str) -> Work:
    import faiss

    vectors = np.load(f"{release}/vectors.npz")["vectors"]

    def work() -> dict[str, Any]:
        faiss.normalize_L2(vectors)
        index = faiss.IndexFlatIP(vectors.shape[1])
        index.add(vectors[1:])
        return {"scores": index.search(vectors, TOP + 1)[0]}

    return work


def sparse_neighbors(release: str) -> Work:
    from sklearn.preprocessing import normalize
    from sparse_dot_topn import sp_matmul_topn

    counts = scipy.sparse.load_npz(f"{release}/cooccurrence.npz").astype(np.float32)

    def work() -> dict[str, Any]:
        rows = normalize(counts)
        found = sp_matmul_topn(rows, rows[1:].T.tocsr(), TOP + 1, sort=True, n_threads=CORES)
        scores = np.zeros((SIZE, TOP + 1), np.float32)
        scores[np.arange(TOP + 1) < np.diff(found.indptr)[:, None]] = found.data
        return {"scores": scores}

    return work


def python_skipgrams(release: str) -> Work:
    documents = [document.tolist() for document in _documents(release)]

    def pairs(window: int = 2, skips: int = 2) -> Iterator[tuple[int, int]]:
        for document in documents:
            span: deque[int | None] = deque([None] * window, 2 * window + 1)
            for word in [*document, *[None] * window]:
                span.append(word)
                if len(span) == span.maxlen and (centre := span[window]) is not None:
                    contexts = [id for at, id in enumerate(span) if at != window and id is not None]
                    for context in random.sample(contexts, min(skips, len(contexts))):
                        yield centre, context

    return lambda: {"pairs": sum(1 for _ in pairs())}


def gensim_skipgram(path: str) -> Work:
    def work() -> dict[str, Any]:
        from gensim.models import Word2Vec

        model = Word2Vec(corpus_file=path, sg=1, vector_size=300, workers=CORES)
        return {"words": model.wv.index_to_key, "vectors": model.wv.vectors}

    return work


def hyperhyper_vectors(path: str) -> Work:
    def work() -> dict[str, Any]:
        import hyperhyper

        with tempfile.TemporaryDirectory() as folder:
            bunch = hyperhyper.Bunch(Path(folder, "bunch"), hyperhyper.Corpus.from_file(path, keep_n=SIZE))
            # Its randomized solver, which is faster than its default.
            found = bunch.svd(300, eig=0.5, impl="scikit", pair_args={"window": 5}, keyed_vectors=True, evaluate=False)
        return {"words": found.index_to_key, "vectors": found.vectors}

    return work


if __name__ == "__main__":
    job, result, *arguments = sys.argv[1:]
    timed = globals()[job](*arguments)
    began = time.perf_counter()
    arrays = timed()
    np.savez(result, seconds=time.perf_counter() - began, **arrays)
