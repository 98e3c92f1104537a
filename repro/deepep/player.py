"""Makes calls that are written in the notation of `--calls`, in each of a rank's groups."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

import torch
from member import Member

# A graph with its count of replays, a barrier, or a call.
STEP = re.compile(r"\[([^]]*)\](\d*)|(;)|([dcDCr][A-Z])")


def count_calls(words: Sequence[str]) -> int:
    return sum(word[0] != "r" for word in words)


class Player:
    """`before_call` gets the number of each eager call, or of a replay's first; true skips it."""

    def __init__(
        self,
        members: Sequence[Member],
        meet: Callable[[], None],
        before_call: Callable[[int], bool] = lambda _: False,
    ) -> None:
        self.members, self.meet, self.before_call = members, meet, before_call
        self.graphs: dict[tuple[str, int], torch.cuda.CUDAGraph] = {}
        self.calls = 0

    def call(self, word: str, skips: bool = False) -> None:
        op, handle = word[0], word[1]
        for member in self.members:
            if op == "r":
                member.complete(handle)
            else:
                make = member.dispatch if op in "dD" else member.combine
                make(handle, split=op.isupper(), skips=skips and member is self.members[0])

    def replay(self, place: tuple[str, int], words: Sequence[str]) -> None:
        self.before_call(self.calls + 1)
        if place not in self.graphs:
            self.graphs[place] = torch.cuda.CUDAGraph()
            # Relaxed, since V2 compiles and loads its kernels meanwhile.
            with torch.cuda.graph(self.graphs[place], capture_error_mode="relaxed"):
                for word in words:
                    self.call(word)
        self.graphs[place].replay()
        self.calls += count_calls(words)

    def play(self, calls: str) -> None:
        """A graph is captured when these same calls first come to it."""
        for step in STEP.finditer(calls):
            graph, replays, barrier, word = step.groups()
            if barrier:
                torch.cuda.synchronize()
                self.meet()
            elif word:
                self.calls += count_calls([word])
                self.call(word, skips=word[0] != "r" and self.before_call(self.calls))
            else:
                for _ in range(int(replays or 1)):
                    self.replay((calls, step.start()), graph.split())
