"""libepref's own test programs, with their thread ranks on the GPU."""

import pytest

from support import BUILD, run

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("program", ["test_modes", "test_faults", "test_refusals"])
def test_program_passes_on_cuda(program):
    run(BUILD / "tests/unit/lib" / program, env={"EPREF_TEST_BACKEND": "cuda"}, expect=0)
