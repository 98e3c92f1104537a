"""libepref's own test programs, with their thread ranks on the GPU."""

import pytest

from support import BUILD, run

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("program", ["test_modes", "test_faults"])
def test_program_passes_on_cuda(program):
    on_cuda = {"EPREF_TEST_BACKEND": "cuda", "EPREF_TEST_SAMPLE": "1"}
    run(BUILD / "tests/unit/lib" / program, env=on_cuda, expect=0)
