"""`split_texts` by the pipeline's kernels. They take a second to load, and are then several times as fast."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from wordvec_tasks.stages.preprocess.joining import join_phrases
from wordvec_tasks.stages.preprocess.lexicon import Lexicon
from wordvec_tasks.stages.preprocess.rules import rules_for
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings
from wordvec_tasks.stages.preprocess.sifting import sift
from wordvec_tasks.stages.preprocess.splitting import split
from wordvec_tasks.stages.preprocess.texts import Split, split_texts


def split_in_bulk(texts: Sequence[str], settings: PreprocessSettings, lexicon: Lexicon) -> Split:
    try:
        column = pa.array(texts, pa.string())
    except UnicodeEncodeError:  # Arrow cannot hold half of a surrogate pair.
        return split_texts(texts, settings, lexicon)
    rules, numbers = rules_for(settings, lexicon), np.arange(len(texts) + 1, dtype=np.int32)
    batch = split(pa.table({"document": numbers[:-1], "text": column}), rules, 1)
    if rules.phrases.joined:
        (batch,) = join_phrases([batch], rules)
    # A text may have become several rows, one for each sentence.
    sifted = sift(batch, rules)
    rows = sifted.rows
    return Split(rows.offsets[sifted.documents.searchsorted(numbers)], rows.ids, rows.words.to_pylist())
