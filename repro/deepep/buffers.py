"""DeepEP's three ways to move tokens, behind one interface. It uses DeepEP's public API alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import deep_ep
import torch

Hook = Callable[[], None]


@dataclass(frozen=True)
class Shape:
    experts: int
    hidden: int
    topk: int
    max_tokens: int
    blocks: int


@dataclass(frozen=True)
class Routing:
    experts: torch.Tensor  # [tokens, topk]
    weights: torch.Tensor


@dataclass(frozen=True)
class Received:
    rows: torch.Tensor  # the last dimension is a row's
    find_valid: Callable[[], torch.Tensor]  # true for each row that has been written
    handle: Any
    hook: Hook | None = None


class LowLatency:
    """V1's low-latency kernels. A token arrives once for each of its experts."""

    row_per_expert = True

    def __init__(self, group: Any, room: Shape, timeout_s: int) -> None:
        self.ranks = group.size()
        size = deep_ep.Buffer.get_low_latency_rdma_size_hint(
            room.max_tokens, room.hidden, self.ranks, room.experts
        )
        self.buffer = deep_ep.Buffer(
            group,
            num_rdma_bytes=size,
            low_latency_mode=True,
            num_qps_per_rank=room.experts // self.ranks,
            explicitly_destroy=True,
        )

    def dispatch(
        self, tokens: torch.Tensor, routing: Routing, shape: Shape, split: bool
    ) -> Received:
        rows, counts, handle, _, hook = self.buffer.low_latency_dispatch(
            tokens,
            routing.experts,
            shape.max_tokens,
            shape.experts,
            use_fp8=False,
            return_recv_hook=split,
        )
        places = torch.arange(rows.shape[1], device=rows.device)
        return Received(rows, lambda: places < counts[:, None], handle, hook)

    def combine(
        self, rows: torch.Tensor, routing: Routing, handle: Any, shape: Shape, split: bool
    ) -> tuple[torch.Tensor, Hook | None]:
        combined, _, hook = self.buffer.low_latency_combine(
            rows, routing.experts, routing.weights, handle, return_recv_hook=split
        )
        return combined, hook


class Normal:
    """V1's high-throughput kernels: intranode up to eight ranks, and internode beyond."""

    row_per_expert = False

    def __init__(self, group: Any, room: Shape, timeout_s: int) -> None:
        self.ranks = group.size()
        self.has_graphs = False
        config = self.config(room)
        self.buffer = deep_ep.Buffer(
            group,
            config.get_nvl_buffer_size_hint(2 * room.hidden, self.ranks),
            config.get_rdma_buffer_size_hint(2 * room.hidden, self.ranks),
            explicitly_destroy=True,
        )

    @staticmethod
    def config(shape: Shape) -> Any:
        return deep_ep.Config(shape.blocks, 8, 256, 16, 128)

    def dispatch(
        self, tokens: torch.Tensor, routing: Routing, shape: Shape, split: bool
    ) -> Received:
        per_rank, per_node, per_expert, in_rank, _ = self.buffer.get_dispatch_layout(
            routing.experts, shape.experts
        )
        # In a graph, the host cannot wait to be told how many rows there are.
        capturing = torch.cuda.is_current_stream_capturing()
        self.has_graphs |= capturing
        if self.has_graphs and not capturing:
            # Or it would be told those of a replay that is still running, and make too few.
            torch.cuda.synchronize()
        rows, experts, _, _, handle, _ = self.buffer.dispatch(
            tokens,
            num_tokens_per_rank=per_rank,
            num_tokens_per_rdma_rank=per_node,
            is_token_in_rank=in_rank,
            num_tokens_per_expert=per_expert,
            topk_idx=routing.experts,
            topk_weights=routing.weights,
            num_worst_tokens=self.ranks * shape.max_tokens if capturing else 0,
            config=self.config(shape),
        )
        return Received(rows, lambda: (experts >= 0).any(-1), handle)

    def combine(
        self, rows: torch.Tensor, routing: Routing, handle: Any, shape: Shape, split: bool
    ) -> tuple[torch.Tensor, Hook | None]:
        return self.buffer.combine(rows, handle, config=self.config(shape))[0], None


class Elastic:
    """V2."""

    row_per_expert = False

    def __init__(self, group: Any, room: Shape, timeout_s: int) -> None:
        self.buffer = deep_ep.ElasticBuffer(
            group,
            num_max_tokens_per_rank=room.max_tokens,
            hidden=room.hidden,
            num_topk=room.topk,
            num_gpu_timeout_secs=timeout_s,
            explicitly_destroy=True,
        )

    def dispatch(
        self, tokens: torch.Tensor, routing: Routing, shape: Shape, split: bool
    ) -> Received:
        rows, _, _, handle, _ = self.buffer.dispatch(
            tokens,
            topk_idx=routing.experts,
            topk_weights=routing.weights,
            num_experts=shape.experts,
            num_max_tokens_per_rank=shape.max_tokens,
            num_sms=shape.blocks,
            do_cpu_sync=not torch.cuda.is_current_stream_capturing(),
        )
        places = torch.arange(rows.shape[0], device=rows.device)
        return Received(
            rows, lambda: places < handle.psum_num_recv_tokens_per_scaleup_rank[-1], handle
        )

    def combine(
        self, rows: torch.Tensor, routing: Routing, handle: Any, shape: Shape, split: bool
    ) -> tuple[torch.Tensor, Hook | None]:
        return self.buffer.combine(rows, handle)[0], None


Buffer = LowLatency | Normal | Elastic
KINDS: dict[str, type[Buffer]] = {"ll": LowLatency, "normal": Normal, "elastic": Elastic}
