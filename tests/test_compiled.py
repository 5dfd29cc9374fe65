"""The cache of compiled kernels."""

import os
import subprocess
import sys

from tests.packaging.tools import ROOT

KERNEL = """from truetaste.compiled import kernel
from truetaste_probe_routine import answer

@kernel
def ask():
    return answer()
"""
ROUTINE = "from truetaste.compiled import routine\n\n@routine\ndef answer():\n    return {}\n"


def answer_and_cache_hits(folder, cache, value):
    (folder / "truetaste_probe.py").write_text(KERNEL)
    (folder / "truetaste_probe_routine.py").write_text(ROUTINE.format(value))
    script = "from truetaste_probe import ask; print(ask(), len(ask.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    command = [sys.executable, "-B", "-c", script]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).split()


def test_a_kernel_is_compiled_again_when_a_file_that_it_calls_changes(tmp_path):
    runs = [answer_and_cache_hits(tmp_path, tmp_path / "cache", value) for value in (1, 1, 2)]
    assert runs == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_kernels_run_where_the_cache_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    assert answer_and_cache_hits(tmp_path, tmp_path / "file" / "cache", 3) == ["3", "0"]


def test_warming_up_leaves_no_kernel_for_a_request_or_a_container_to_compile(tmp_path):
    command = [sys.executable, "-m", "tests.late_kernels", tmp_path]
    assert subprocess.check_output(command, cwd=ROOT, text=True).split() == []
