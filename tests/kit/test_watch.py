"""The warning about calls that ignore the cell's archs."""

import pytest

from cukiln.kit.arch import Arch
from cukiln.kit.description import Description
from cukiln.kit.recipes.watch import Watch


def cell(archs, recipe="cmake", **options):
    return Description(recipe, "p", "1", "13.0", list(map(Arch.of, archs.split())), {}, options)


def warnings(root, description, calls, files=(), directory=".kit/build"):
    (root / directory).mkdir(parents=True)
    for name, text in dict(files).items():
        (root / directory / name).write_text(text)
    said = []
    watch = Watch(description, root)
    for call in calls:
        names = [f"sm_{target}" for target in call.split()]
        said.append(watch.warning("archs", str(root / directory), str(root / "a.cu"), "a.o", names, names))
    return list(filter(None, said))


def planned(*targets, cache=""):
    flags = "".join(f'  FLAGS = "--generate-code=arch=compute_{one},code=[sm_{one}]"\n' for one in targets)
    return {"build.ninja": f"build gemm_sm_90.cu.o: CUDA\n{flags}", "CMakeCache.txt": cache}


@pytest.mark.parametrize(
    ("archs", "calls", "files", "count"),
    [
        ("80 90", ["80 90", "80 90a"], {}, 0),
        ("86", ["70 75", "70 75"], {}, 1),
        ("86", ["70 86"], planned(70, 86), 1),  # it adds its own
        ("80 90", ["80", "90"], {}, 0),  # a file for each
        ("80 90", ["80"], planned(80, 90), 0),
        ("80 90", ["80"], planned(80), 1),
        ("80 90", ["80"], {"build.ninja": "-arch=sm_80"}, 0),  # setup.py has one such file for each extension
        ("86", ["90a", "86 90a"], {}, 0),  # a file for one kind of GPU
        ("86", ["90a"], planned("90a"), 1),
        ("86", ["80"], planned(80, 86), 0),
        ("86", ["86", "80"], {}, 0),
        ("90a", ["90"], planned(90), 1),
    ],
)
def test_a_project_is_warned_only_if_no_other_file_may_serve_the_cell(tmp_path, archs, calls, files, count):
    assert len(warnings(tmp_path, cell(archs), calls, files)) == count


def test_the_warning_names_the_archs_and_the_key(tmp_path):
    cache = "CMAKE_CUDA_ARCHITECTURES:STRING=86\nLIB_CUDA_ARCH_LIST:STRING=7.0;7.5\n"
    (text,) = warnings(tmp_path / "a", cell("86"), ["70 75"], planned(70, 75, cache=cache))
    assert text.startswith("a.cu is compiled for sm_70, sm_75, but the cell asks for sm_86")
    assert 'options.cmake: {LIB_CUDA_ARCH_LIST: "{dotted_archs}"}' in text
    assert "under options.make" in warnings(tmp_path / "b", cell("86", "make"), ["70"])[0]
    assert "options.replace_archs: true" in warnings(tmp_path / "c", cell("86", "python"), ["70"])[0]
    assert "%{cuda_archs}" in warnings(tmp_path / "d", cell("86", "make", own_spec=True), ["70"])[0]
