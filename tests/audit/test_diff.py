import pytest

from cukiln.audit.diff import diff_packages


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        (b"built 10:00:01", b"built 11:30:02", "__TIME__"),
        (b"Jan  1 2020", b"Feb 11 2021", "__DATE__"),
        (b"at /one/src/a.cu", b"at /another/src/a.cu", "build path"),
        (b"tmpxft_0001_a", b"tmpxft_0002_a", "--objdir-as-tempdir"),
        (b"first\0second", b"second\0first", "order"),
        (b"10:00:01 /usr/lib one", b"10:00:01 /usr/lib two", "unknown"),
    ],
)
def test_the_cause_is_read_from_the_changed_text(make_deb, before, after, cause):
    padding = bytes(65_530)  # puts the text across a chunk's edge
    a, b = (make_deb({"same": b"x", "file": padding + text}, name) for name, text in (("a", before), ("b", after)))
    (difference,) = diff_packages(a, b)
    assert difference.file == "file"
    assert cause in difference.cause


def test_metadata_and_missing_files(make_deb):
    a = make_deb({"x": b"", "y": b"", "gone": b""}, "a")
    b = make_deb({"x": b"", "y": b""}, "b", mtime=5, control="Package: demo\nVersion: 2\n")
    assert [(d.file, d.field, d.count) for d in diff_packages(a, b)] == [
        ("gone", None, 1),
        (None, "version", 1),
        ("x", "mtime", 2),
    ]


def test_no_difference_means_the_same_bytes(make_deb):
    a = make_deb({"x": b"1"}, "a")
    assert diff_packages(a, make_deb({"x": b"1"}, "b")) == ()
    (difference,) = diff_packages(a, make_deb({"x": b"1"}, "c", compression="bz2"))
    assert "packed differently" in str(difference)


@pytest.mark.e2e
def test_a_difference_is_traced_to_its_section_and_kernel(cuda12, make_deb, tmp_path):
    (tmp_path / "k.cu").write_text("""
    #include <cstdio>
    const char *stamp() { return __TIME__; }
    extern "C" __global__ void says() { printf("%s", __DATE__); }
    extern "C" __global__ void steady(int *p) { *p = 7; }
    extern "C" __global__ void changed(int *p) { *p = VALUE; }""")
    packages = []
    for value in (1, 2):
        flags = ("--objdir-as-tempdir", "-Xfatbin=-compress-all", f"-DVALUE={value}")
        cuda12.nvcc("-c", "k.cu", *flags, archs=["80"], cwd=tmp_path, SOURCE_DATE_EPOCH=f"{value}00000")
        archive = cuda12.archive(tmp_path / "libk.a", tmp_path / "k.o")
        packages.append(make_deb({"usr/lib/libk.a": archive.read_bytes()}, f"{value}.deb"))
    found = diff_packages(*packages)
    assert all(d.file == "usr/lib/libk.a" and d.member == "k.o" for d in found)
    assert [(d.section, d.arch, d.kernel) for d in found if d.kernel] == [(".nv_fatbin", "sm_80", "changed")]
    assert [(d.section, d.before, d.after) for d in found if "__TIME__" in d.cause] == [
        (".rodata", "03:46:40", "07:33:20")
    ]
    assert [(d.section, d.arch) for d in found if "__DATE__" in d.cause] == [(".nv_fatbin", "sm_80")]
