"""One user of FlashInfer's all-to-all, such as a model, with the same two calls in every build.

Run by itself, it has FlashInfer compile its kernels.
"""

import functools
import importlib.util
import os

import torch
from flashinfer.comm.comm_backend import TorchDistBackend
from flashinfer.comm.mapping import Mapping
from flashinfer.comm.mnnvl import MnnvlConfig, MnnvlMemory

HIDDEN, TOP_K, CAPACITY = 1024, 8, 32
HAS_OLD_API = importlib.util.find_spec("flashinfer.comm.trtllm_moe_alltoall") is not None


def share_one_gpu():
    """Ranks on one GPU need neither NVLink nor the daemon that fabric handles take."""
    MnnvlMemory.supports_mnnvl = staticmethod(lambda: True)
    MnnvlMemory._fabric_supported = False


class Group(TorchDistBackend):
    """The group is the EP group already."""

    def Split(self, color, key):  # noqa: N802
        return self

    def mapping(self):
        size = self.Get_size()
        return Mapping(size, self.Get_rank(), gpus_per_node=size, tp_size=size, moe_ep_size=size)


class OldOneSided:
    def __init__(self, group, experts, masks):
        from flashinfer.comm import trtllm_moe_alltoall as library

        self.library = library.MoeAlltoAll(
            *(group.mapping(), CAPACITY, TOP_K, experts),
            hidden_size=HIDDEN,
            mnnvl_config=MnnvlConfig(comm_backend=group),
            enable_rank_mask=masks,
        )
        self.mask_of = functools.partial(library.moe_a2a_active_rank_mask, ep_size=group.Get_size())

    def dispatch(self, rows, routing, most, **mask):
        self.most = most
        return self.library.dispatch(routing, [rows, routing], most, **mask)[0]

    def combine(self, rows, **mask):
        return self.library.combine(rows, self.most, **mask)


class OldTwoSided:
    def __init__(self, group, experts, _masks):
        from flashinfer.comm.trtllm_alltoall import MnnvlMoe

        MnnvlMemory.initialize()
        if not MnnvlMoe.moe_workspace:
            MnnvlMoe.get_moe_workspaces(group.mapping(), MnnvlConfig(comm_backend=group))
            MnnvlMoe.get_moe_prepare_workspace(MnnvlMoe.moe_mapping)
        self.library, self.experts = MnnvlMoe, experts
        self.place = (group.Get_rank(), group.Get_size())

    def dispatch(self, rows, routing, most):
        library, self.tokens = self.library, len(rows)
        self.route = library.mnnvl_moe_alltoallv_prepare_without_allgather(
            *(routing, routing.float(), None, library.moe_prepare_workspace_tensor, most),
            *(*self.place, self.experts, self.experts, TOP_K),
        )[0]
        return library.mnnvl_moe_alltoallv(
            rows, self.route, library.moe_workspace_tensor, *self.place
        )

    def combine(self, rows):
        return self.library.mnnvl_moe_alltoallv_combine(
            rows, self.route, self.library.moe_workspace_tensor, *self.place, TOP_K, self.tokens
        )


class New:
    def __init__(self, kind, group, experts, masks):
        from flashinfer import moe_ep

        place = moe_ep.BootstrapConfig(group.Get_size(), group.Get_rank())
        shape = moe_ep.MoEEpCommParams(experts, TOP_K, CAPACITY, HIDDEN)
        if kind == "two-sided":
            config = moe_ep.NVLinkTwoSidedConfig(comm_backend=group)
            self.library = moe_ep.NVLinkTwoSidedAlltoAll(place, shape, config)
            return
        config = moe_ep.NVLinkOneSidedConfig(
            comm_backend=group,
            enable_rank_mask=masks,
            timeout_sec=int(os.environ.get("JOB_TIMEOUT_S", "100")),
            sync_protocol="sentinel" if kind == "sentinel" else "fence",
        )
        self.library = moe_ep.NVLinkOneSidedAlltoAll(place, shape, config)
        self.mask_of = self.library.active_rank_mask

    def dispatch(self, rows, routing, most, **mask):
        # The class refuses to begin a round inside another, but its module's functions do not.
        if isinstance(self.library._state, dict) and "round_owner" in self.library._state:
            self.library._state["round_owner"] = None
        got = self.library.dispatch(rows, routing, runtime_max_tokens_per_rank=most, **mask)
        return got.hidden_states

    def combine(self, rows, **mask):
        return self.library.combine(rows, **mask)


class User:
    """Each rank that gets a token multiplies it by its own rank plus one."""

    def __init__(self, kind, group, experts, tokens, masks=False):
        old = OldTwoSided if kind == "two-sided" else OldOneSided
        self.exchange = (old if HAS_OLD_API else functools.partial(New, kind))(
            group, experts, masks
        )
        self.rank, self.size = group.Get_rank(), group.Get_size()
        torch.manual_seed(experts + self.rank)
        self.most, self.mask = 16, {}
        self.rows = torch.randint(1, 8, (tokens, HIDDEN)).bfloat16().cuda()
        self.routing = torch.rand(tokens, experts).argsort()[:, :TOP_K].int().contiguous().cuda()
        self.targets = self.routing.cpu() // (experts // self.size)
        self.wrong = torch.zeros((), dtype=torch.int64, device="cuda")
        self.keep_ranks(range(self.size), masks)
        group.barrier()

    def keep_ranks(self, ranks, masks=True):
        factors = sum((self.targets == rank).any(1) * (rank + 1) for rank in ranks)
        self.expected = (self.rows.cpu() * factors[:, None]).cuda()
        if masks:
            self.mask = {"active_rank_mask": self.exchange.mask_of(list(ranks))}

    def dispatch(self):
        got = self.exchange.dispatch(self.rows, self.routing, self.most, **self.mask)
        self.results = got * (self.rank + 1)

    def combine(self):
        self.wrong += (self.exchange.combine(self.results, **self.mask) != self.expected).sum()


if __name__ == "__main__":
    names = ("nvlink_one_sided_alltoall", "nvlink_two_sided_alltoall")
    for name in ("moe_alltoall", "comm_alltoall") if HAS_OLD_API else names:
        module = getattr(importlib.import_module("flashinfer.jit.comm"), f"gen_{name}_module")()
        # Two ninjas at once damage the log of dependencies, and then every job compiles anew.
        module.build(need_lock=True)
