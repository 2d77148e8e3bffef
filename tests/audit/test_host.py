import pytest

from cukiln.audit import audit

pytestmark = pytest.mark.e2e
PLAIN = "int answer() { return 42; }"


def kinds(*paths, **options):
    return [finding.kind for finding in audit(paths, **options).findings]


def test_library_versions_are_held_against_the_distro(cuda13, tmp_path):
    source = """
    #include <charconv>
    #include <dlfcn.h>
    void *load(char *text, double x) { std::to_chars(text, text + 9, x); return dlopen(text, 0); }"""
    library = cuda13.library(tmp_path / "libnew.so", source)
    assert kinds(library, distro="el9") == []
    glibc, libstdcxx = audit([library], distro="el8").findings
    assert (glibc.kind, glibc.severity, libstdcxx.kind) == ("glibc-too-new", "error", "libstdcxx-too-new")
    assert "GLIBC_2.34" in glibc.text and "GLIBCXX_3.4.29" in libstdcxx.text


def test_undefined_symbols_are_reported_only_where_no_library_could_define_them(cuda12, tmp_path):
    source = "int answer(); int ask() { return answer(); }"
    provider = cuda12.library(tmp_path / "libprovider.so", PLAIN)
    linked = cuda12.library(tmp_path / "liblinked.so", source, provider)
    (finding,) = audit([cuda12.library(tmp_path / "libalone.so", source)]).findings
    assert (finding.kind, finding.sources) == ("undefined-symbol", ("_Z6answerv",))
    assert kinds(linked) == kinds(linked, provider) == []
    assert kinds(linked, cuda12.library(provider, "int other;")) == ["undefined-symbol"]


@pytest.mark.parametrize(
    ("rpath", "stray"),
    [("$ORIGIN/../lib:/usr/local/cuda/lib64", False), ("/srv/build/lib", True), ("lib", True), ("/usr/../tmp", True)],
)
def test_rpaths(cuda12, tmp_path, rpath, stray):
    assert kinds(cuda12.library(tmp_path / "libx.so", PLAIN, f"-Wl,-rpath,{rpath}")) == ["rpath"] * stray


def test_build_paths(cuda12, tmp_path, make_deb):
    source = '#line 1 "/builddir/build/BUILD/x/a.cpp"\nconst char *names[] = {__FILE__, "/tmp/cache", "x/tmp/b.cpp"};'
    library = cuda12.library(tmp_path / "libx.so", source).read_bytes()
    deb = make_deb({"usr/lib/libx.so": library, "x.pc": b"prefix=/tmp/root/usr\n", "y.pc": b"prefix=/usr\n"})
    assert [(f.kind, f.severity, f.file, f.sources) for f in audit([deb]).findings] == [
        ("build-path", "warning", "x.pc", ("/tmp/root/usr",)),
        ("build-path", "note", "usr/lib/libx.so", ("/builddir/build/BUILD/x/a.cpp",)),
    ]


def test_a_shared_cuda_runtime_must_be_required_and_of_the_right_release(cuda12, tmp_path, make_deb):
    source = 'extern "C" int cudaFree(void *); int release() { return cudaFree(0); }'
    runtime = cuda12.prefix / "targets/x86_64-linux/lib/libcudart.so"
    files = {"usr/lib/libx.so": cuda12.library(tmp_path / "libx.so", source, runtime).read_bytes()}
    assert kinds(make_deb(files)) == ["cuda-runtime"]
    declared = make_deb(files, control="Package: demo\nDepends: cuda-cudart-12-6\n")
    assert kinds(declared, cuda="12.6") == []
    assert not audit([declared], cuda="13.0").passed


def test_a_library_near_the_relocation_limit(cuda12, tmp_path):
    assert kinds(cuda12.library(tmp_path / "libbig.so", "char table[1900 << 20];")) == ["relocation-limit"]
    assert kinds(cuda12.library(tmp_path / "libfine.so", "char table[1000 << 20];")) == []
