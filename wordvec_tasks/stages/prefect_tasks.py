"""The stages as Prefect tasks, for a flow of your own."""

from wordvec_tasks.stages.base.prefect_task import stage_task
from wordvec_tasks.stages.cooccurrence import task as cooccurrence
from wordvec_tasks.stages.encode import task as encode
from wordvec_tasks.stages.ingest import task as ingest
from wordvec_tasks.stages.preprocess import task as preprocess
from wordvec_tasks.stages.similarity import task as similarity
from wordvec_tasks.stages.skipgram import task as skipgram
from wordvec_tasks.stages.vectors import task as vectors
from wordvec_tasks.stages.vocabulary import task as vocabulary

ingest_sources = stage_task(ingest.ingest_sources)
tokenize_shard = stage_task(preprocess.tokenize_shard)
choose_vocabulary = stage_task(vocabulary.choose_vocabulary)
encode_shard = stage_task(encode.encode_shard)
count_matrix = stage_task(cooccurrence.count_matrix)
factorize = stage_task(vectors.factorize)
index_neighbors = stage_task(similarity.index_neighbors)
draw_skipgrams = stage_task(skipgram.draw_skipgrams)
