import pytest

from cukiln.matrix.model import Options
from cukiln.render.native import keeps_native


@pytest.mark.parametrize(
    ("options", "keeps"),
    [
        (Options(keep_native=True), True),
        (Options(env={"CFLAGS": "-O2 -march=native"}), True),
        (Options(configure=("CFLAGS=-mtune=native",)), True),
        (Options(nvcc_flags=("-Xcompiler", "-O2,-march=native")), True),
        (Options(keep_native=False, env={"CFLAGS": "-march=native"}), False),
        (Options(cmake={"USE_ALTERNATIVE_SOLVER": "ON", "GGML_NATIVE": "ON"}), False),
        (Options(make={"NO_NATIVE": "1", "DEFINES": "-DX=-march=native"}), False),
        (Options(nvcc_flags=("-arch=native",)), False),
    ],
)
def test_only_the_key_or_the_flag_itself_keeps_native(options, keeps):
    assert keeps_native(options) is keeps
