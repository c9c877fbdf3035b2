"""Train skip-gram vectors with negative sampling in PyTorch, on a release's batches.

wordvec run corpus.txt --set skipgram.subsample=1e-4 --set skipgram.window=5 --set skipgram.num_skips=4
python examples/train_skipgram.py artifacts water king
"""

import argparse
from itertools import islice

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, normalize

from wordvec_tasks import Release, open_release


class SkipGram(nn.Module):
    def __init__(self, words: int, dimensions: int = 100) -> None:
        super().__init__()
        self.centres = nn.Embedding(words, dimensions, sparse=True)
        self.contexts = nn.Embedding(words, dimensions, sparse=True)
        nn.init.uniform_(self.centres.weight, -0.5 / dimensions, 0.5 / dimensions)
        nn.init.zeros_(self.contexts.weight)

    def forward(self, batch: Tensor, labels: Tensor, negatives: Tensor) -> Tensor:
        """The loss: a centre should score high with its true context, and low with the drawn ones."""
        others = self.contexts(torch.cat([labels, negatives], dim=1))
        scores = (others * self.centres(batch)[:, None]).sum(dim=2)
        return -(logsigmoid(scores[:, 0]) + logsigmoid(-scores[:, 1:]).sum(dim=1)).mean()


def train(release: Release, steps: int) -> Tensor:
    torch.manual_seed(0)
    model = SkipGram(len(release.words))
    optimizer = torch.optim.SparseAdam(model.parameters(), lr=0.005)
    batches = release.batches(2048, shuffle=True, cycle=True, negatives=5)
    losses = []
    for step, arrays in enumerate(islice(batches, steps), 1):
        loss = model(*map(torch.from_numpy, arrays))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        if step % max(steps // 10, 1) == 0:
            print(f"step {step}: loss {sum(losses) / len(losses):.3f}", flush=True)
            losses.clear()
    return normalize(model.centres.weight.detach())


def main() -> None:
    parser = argparse.ArgumentParser(description="Train skip-gram vectors on a release, and list some neighbours.")
    parser.add_argument("workspace")
    parser.add_argument("words", nargs="+")
    parser.add_argument("--steps", type=int, default=10_000)
    arguments = parser.parse_args()

    release = open_release(arguments.workspace)
    ids = [release.id_of(word) for word in arguments.words]
    vectors = train(release, arguments.steps)
    for id in ids:
        cosines = vectors @ vectors[id]
        cosines[[id, *(~release.is_word).nonzero()[0]]] = -torch.inf  # Neither the word itself nor UNK.
        print(f"{release.words[id]}: {', '.join(release.decode(cosines.topk(5).indices.tolist()))}")


if __name__ == "__main__":
    main()
