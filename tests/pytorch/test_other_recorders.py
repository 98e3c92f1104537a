"""Reads what PyTorch's Flight Recorder and NCCL's RAS say of real jobs. Gloo needs no GPU."""

import os

import pytest

from pytorch_jobs import WHEELS, needs, python_job
from recorder_support import SCENES, check_scene

FIRST_PORT = 28100
CAN_SHARE_A_GPU = WHEELS or "libnccl" in os.environ.get("LD_PRELOAD", "")
NCCL = [pytest.mark.gpu, pytest.mark.skipif(not CAN_SHARE_A_GPU, reason="no NCCL of 2.30 or later")]


def scene_job(index, name):
    scene, backend = SCENES[name], name.split("-")[0]
    settings = {
        "NCCL_RAS_ENABLE": "1",
        "NCCL_RAS_ADDR": f"127.0.0.1:{FIRST_PORT + index}",
        "TORCH_NCCL_ENABLE_TIMING": str(int(scene.timed)),
    }
    job = python_job(
        name,
        "self_recording.py",
        backend,
        *scene.arguments.split(),
        environment=settings,
        options=() if scene.traced else None,
    )
    return pytest.param(job, id=name, marks=NCCL if backend == "nccl" else [])


@needs("torch")
@pytest.mark.parametrize("job", [scene_job(*each) for each in enumerate(SCENES)])
def test_scene(job, gpu_runs):
    check_scene(job.name, gpu_runs[job].folder)
