import json

import pytest

PTX = """.version 8.0
.target sm_80
.address_size 64
.visible .entry stub(.param .u64 out)
{
  trap;
}
"""


def test_a_package_needs_no_matrix(cukiln, make_deb):
    run = cukiln("audit", make_deb({"usr/share/k.ptx": PTX.encode()}), "--json")
    (finding,) = json.loads(run.stdout)["findings"]
    assert (run.exit_code, finding["kind"], finding["arch"]) == (1, "dead-kernel", "sm_80")
    assert (finding["file"], finding["sources"]) == ("usr/share/k.ptx", ["stub"])


def test_a_package_without_gpu_code_fails_only_when_an_arch_is_requested(cukiln, make_deb):
    deb = make_deb({"usr/include/x.h": b""})
    assert cukiln("audit", deb).stdout.endswith("no GPU code\nno findings\n")
    assert cukiln("audit", deb, "--arch", "8.6").exit_code == 1


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("notes.txt", b"text", [], "is not an RPM"),
        ("empty.so", b"", [], "is not an RPM"),
        ("cut.so", b"\x7fELF\x02\x01", [], "cannot read cut.so"),
        ("cut.rpm", b"\xed\xab\xee\xdb", [], "cut short"),
        ("k.ptx", PTX.encode(), ["--arch", "hopper"], "not a compute capability"),
        ("k.ptx", PTX.encode(), ["--distro", "el1"], "unknown distro"),
    ],
)
def test_bad_input(cukiln, tmp_path, name, content, options, message):
    (tmp_path / name).write_bytes(content)
    run = cukiln("audit", tmp_path / name, *options)
    assert run.exit_code == 2
    assert message in run.stderr


def test_a_directory_with_nothing_to_check(cukiln, tmp_path):
    assert "contains no package" in cukiln("audit", tmp_path).stderr
    (tmp_path / "result.json").write_text("{}")
    assert "cannot read" in cukiln("audit", tmp_path).stderr


def test_a_run_with_an_unfinished_cell_does_not_pass(cukiln, make_deb, result_json, tmp_path):
    done, cut_short = tmp_path / "out/done", tmp_path / "out/cut-short"
    done.mkdir(parents=True)
    make_deb({"usr/include/x.h": b"", "usr/share/licenses/demo/LICENSE": b"MIT"}).rename(done / "x.deb")
    (done / "result.json").write_text(result_json(cell={"archs": []}))
    assert cukiln("audit", tmp_path / "out").exit_code == 0
    cut_short.mkdir()
    (cut_short / "build.log").touch()
    run = cukiln("audit", tmp_path / "out")
    assert (run.exit_code, str(cut_short) in run.stderr, "no findings" in run.stdout) == (1, True, True)
