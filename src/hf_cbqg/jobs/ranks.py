"""Spreading a job's batches over the processes of `accelerate launch`. The first one alone reads and writes."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from ..documents.passages import Passage
from .journal import Results

Ask = Callable[[Sequence[Passage]], Results]


class Ranks:
    def __init__(self) -> None:
        self.count, self.is_first, self.device = 1, True, None
        if int(os.environ.get("WORLD_SIZE", 1)) > 1:
            from ..processes import join_processes

            state = join_processes()
            self.count, self.is_first, self.device = state.num_processes, state.is_main_process, str(state.device)

    def share(self, ask: Ask, batches: Sequence[Sequence[Passage]]) -> list[Results]:
        """The results of up to one batch for each process."""
        if self.count == 1:
            return list(map(ask, batches))
        return self._round(ask, [*batches, *[[]] * (self.count - len(batches))])[: len(batches)]

    def serve(self, ask: Ask) -> None:
        """What the other processes do until they are dismissed."""
        while self._round(ask, None):
            pass

    @contextlib.contextmanager
    def leading(self) -> Iterator[None]:
        """Dismisses the other processes after the block. After an error, the launcher ends them."""
        yield
        if self.count > 1:
            self._round(lambda _: [], [None] * self.count)

    def _round(self, ask: Ask, batches: list[Any] | None) -> list[Any]:
        mine: list[Any] = [None]
        torch.distributed.scatter_object_list(mine, batches)
        if mine[0] is None:
            return []
        results = [None] * self.count
        torch.distributed.gather_object(ask(mine[0]), results if self.is_first else None)
        return results
