"""The stages' names, and what each one needs."""

from collections.abc import Iterable
from typing import Literal, get_args

from wordvec_tasks.core.errors import SettingsError

Stage = Literal["ingest", "preprocess", "vocabulary", "encode", "cooccurrence", "vectors", "similarity", "skipgram"]
STAGES: tuple[Stage, ...] = get_args(Stage)


def stages_needed(only: Iterable[str] | None, space: str) -> list[Stage]:
    """The named stages and all that they need, in order; every stage if none is named."""
    needs: dict[str, str] = dict(zip(STAGES[1:], STAGES, strict=False))
    needs |= {"similarity": "vectors" if space == "vectors" else "cooccurrence", "skipgram": "encode"}
    wanted: set[str] = set()
    for name in only or STAGES:
        if name not in STAGES:
            raise SettingsError(f"there is no stage {name!r}; the stages are {', '.join(STAGES)}")
        while name:
            wanted.add(name)
            name = needs.get(name, "")
    return [stage for stage in STAGES if stage in wanted]
