import subprocess
import sys

CALLER = """
from callee import part
from kohcore.jit import jit

@jit
def whole():
    return part() + 1

print(whole(), len(whole.stats.cache_hits))
"""
CALLEE = "from kohcore.jit import jit\n\n@jit\ndef part():\n    return {}\n"


def test_a_kernel_is_compiled_again_when_its_callee_changes(tmp_path):
    def run(value):
        (tmp_path / "callee.py").write_text(CALLEE.format(value))
        return subprocess.check_output([sys.executable, "-B", tmp_path / "caller.py"]).split()

    (tmp_path / "caller.py").write_text(CALLER)
    assert [run(1), run(1), run(20)] == [[b"2", b"0"], [b"2", b"1"], [b"21", b"0"]]
