"""One rank's part in one group: its tokens, its calls, and the check of every element.

All of it runs in stream order, so the host never waits between calls, and a replayed graph gets new
token values too. Values are small integers, which bf16 holds and sums exactly.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from buffers import Buffer, Received, Routing, Shape

VALUES, OFFSETS = 17, 4


@dataclass
class Exchange:
    """What one handle of the calls' notation holds."""

    routing: Routing
    arrivals: torch.Tensor  # [ranks, most tokens]: the rows of each token that come to this rank
    copies: torch.Tensor  # [tokens]: the rows that come back for each of its own
    offsets: torch.Tensor  # [tokens]: what the experts add to those
    stamp: torch.Tensor
    received: Received | None = None
    finish: Callable[[], None] | None = None


class Member:
    def __init__(self, buffer: Buffer, rank: int, tokens: Sequence[int], shape: Shape, seed: int):
        """`tokens` has each rank's count."""
        self.buffer, self.rank, self.tokens, self.shape, self.seed = (
            buffer,
            rank,
            tokens,
            shape,
            seed,
        )
        self.exchanges: dict[str, Exchange] = {}
        self.dispatches = torch.zeros((), dtype=torch.int32, device="cuda")
        self.tally = torch.zeros(2, dtype=torch.int64, device="cuda")  # elements, and wrong ones

    def add_handle(self, handle: str, topk: int) -> None:
        """Draws every rank's routing, since each has to know what the others send."""
        ranks, most = len(self.tokens), max(self.tokens)
        generator = torch.Generator().manual_seed(self.seed * 64 + ord(handle))
        scores = torch.rand(ranks, most, self.shape.experts, generator=generator)
        experts = scores.topk(topk).indices
        owners = experts // (self.shape.experts // ranks)
        rows = torch.nn.functional.one_hot(owners, ranks).sum(2) if most else scores[..., :ranks]
        rows = rows if self.buffer.row_per_expert else rows.clamp(max=1)
        rows = rows * (torch.arange(most) < torch.tensor(self.tokens)[:, None])[..., None]
        own = slice(self.tokens[self.rank])
        chosen = experts[self.rank, own].cuda()
        self.exchanges[handle] = Exchange(
            Routing(chosen, torch.ones(chosen.shape, device="cuda")),
            rows[..., self.rank].float().cuda(),
            rows[self.rank, own].sum(-1).float().cuda(),
            (rows[self.rank, own] * (torch.arange(ranks) % OFFSETS)).sum(-1).float().cuda(),
            self.dispatches.clone(),
        )

    def values(self, exchange: Exchange) -> torch.Tensor:
        """Every rank's tokens in the handle's last dispatch: [ranks, most tokens, hidden]."""
        ranks, tokens, columns = (
            torch.arange(count, dtype=torch.int32, device="cuda")
            for count in (*exchange.arrivals.shape, self.shape.hidden)
        )
        places = 7 * ranks[:, None, None] + 3 * tokens[:, None] + columns
        return ((places + 5 * exchange.stamp) % VALUES).float()

    def own_values(self, exchange: Exchange) -> torch.Tensor:
        return self.values(exchange)[self.rank, : self.tokens[self.rank]]

    def compare(self, found: torch.Tensor, expected: torch.Tensor) -> None:
        self.tally[0] += expected.numel()
        self.tally[1] += (found != expected).sum()

    def dispatch(self, handle: str, split: bool = False, skips: bool = False) -> None:
        exchange = self.exchanges[handle]
        self.dispatches += 1
        exchange.stamp.copy_(self.dispatches)
        if skips:
            return
        tokens = self.own_values(exchange).bfloat16()
        got = exchange.received = self.buffer.dispatch(tokens, exchange.routing, self.shape, split)

        # A library orders rows as it likes, so their sums are compared.
        def finish() -> None:
            if got.hook:
                got.hook()
            rows = torch.where(got.find_valid()[..., None], got.rows.float(), 0)
            expected = (self.values(exchange) * exchange.arrivals[..., None]).sum((0, 1))
            self.compare(rows.reshape(-1, rows.shape[-1]).sum(0), expected)

        self.follow(exchange, finish, split)

    def combine(self, handle: str, split: bool = False, skips: bool = False) -> None:
        exchange = self.exchanges[handle]
        if skips:
            return
        if not exchange.received:
            raise ValueError(f"DeepEP cannot combine on handle {handle} before a dispatch")
        echoed = exchange.received.rows + self.rank % OFFSETS
        combined, hook = self.buffer.combine(
            echoed, exchange.routing, exchange.received.handle, self.shape, split
        )

        def finish() -> None:
            if hook:
                hook()
            expected = self.own_values(exchange) * exchange.copies[:, None]
            self.compare(combined.float(), expected + exchange.offsets[:, None])

        self.follow(exchange, finish, split)

    @staticmethod
    def follow(exchange: Exchange, finish: Callable[[], None], later: bool) -> None:
        if later:
            exchange.finish = finish
        else:
            finish()

    def complete(self, handle: str) -> None:
        exchange = self.exchanges[handle]
        finish, exchange.finish = exchange.finish, None
        if finish:
            finish()
