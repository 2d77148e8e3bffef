"""Which failed imports are put down to the missing GPU. The script runs in this Python, with a tiny driver."""

import subprocess
import sys

import pytest

from cukiln.backends.wheels import attempt, driver, import_script
from cukiln.kit.process import measured

CUDA = "import ctypes, os, sys\ncuda = ctypes.CDLL('libcukiln-recorder.so')\n"
HELPER = CUDA + "def available():\n    return cuda.cuInit(0) == 0\navailable()\n"


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    directory = tmp_path_factory.mktemp("driver")
    source = driver.RECORDER_SOURCE + "int cuInit(void) { cukiln_record(); return 34; }\n"
    command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", directory / driver.RECORDER]
    subprocess.run(command, input=source, text=True, check=True)
    return directory


@pytest.fixture
def tried(libraries, tmp_path):
    def run(code):
        (tmp_path / "helper.py").write_text(HELPER)
        (tmp_path / "broken.py").write_text("1 / 0")
        (tmp_path / "tried.py").write_text(CUDA + code)
        command = [sys.executable, "-S", import_script.__file__, *attempt.command({"tried": None})[2:]]
        env = {"PYTHONPATH": str(tmp_path), "LD_LIBRARY_PATH": str(libraries)}
        done = attempt.Attempt.of(measured(command, env=env, cwd=tmp_path))
        return list(done.findings({"tried": "tried.py"}, "tried.whl")), done.output

    return run


@pytest.mark.parametrize(
    "code",
    [
        "if cuda.cuInit(0):\n    raise RuntimeError('nothing to run on')",
        "import helper\nassert helper.available()",
        "status = cuda.cuInit(0)\nif status != 0:\n    sys.exit('stop')",
        "def check(status):\n    if status:\n        raise OSError(status)\ncheck(cuda.cuInit(0))",
        "cuda.cuInit(0)\nraise ImportError('error 34: CUDA driver is a stub library')",
        "try:\n    ctypes.CDLL('libnvcuvid.so.1')\nexcept OSError:\n    raise ImportError('no decoder')",
        "import subprocess\nsubprocess.run(['nvidia-smi'], env={'PATH': '/nowhere'})",
    ],
)
def test_what_the_driver_causes_is_a_warning(tried, code):
    (finding,), _ = tried(code)
    assert (finding.severity, "without a GPU" in finding.text) == ("warning", True)


@pytest.mark.parametrize(
    ("code", "said", "logged"),
    [
        ("raise RuntimeError('no CUDA GPU or NVIDIA driver')", "RuntimeError: no CUDA GPU", "line 3"),
        ("import helper\nopen('cuda/gpu.bin')", "FileNotFoundError", "line 4"),
        ("def start():\n    cuda.cuInit(0)\n    raise KeyError('cuda')\nstart()", "KeyError", "in start"),
        ("status = cuda.cuInit(0)\nif os.sep:\n    raise ValueError('gpu')", "ValueError", "line 5"),
        ("import helper, broken", "ZeroDivisionError", "broken.py"),
        ("from helper import cuda_kernels", "ImportError", "line 3"),
        ("try:\n    assert not cuda.cuInit(0)\nexcept AssertionError:\n    on_cpu()", "NameError", "line 6"),
        ("ctypes.CDLL('libcudart.so.99')", "libcudart.so.99", "line 3"),
        ("cuda.cuInit(0)\nprint('no GPU', flush=True)\nctypes.string_at(0)", "dies of SIGSEGV", "line 5"),
        ("print('no GPU', flush=True)\nos._exit(0)", "exits with status 0", "no GPU"),
    ],
)
def test_any_other_failure_is_an_error_with_its_traceback(tried, code, said, logged):
    (finding,), output = tried(code)
    assert (finding.severity, finding.file, said in finding.text) == ("error", "tried.py", True), finding
    assert logged in output
    assert "must link" not in finding.hint


def test_a_handled_refusal_is_no_finding(tried):
    assert tried("import helper\nprint('no GPU')") == ([], "no GPU")
