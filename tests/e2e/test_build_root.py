"""The local build root as a packager's own spec sees it. The spec's scripts hold most of the checks."""

import json

import pytest

pytestmark = pytest.mark.e2e

CELL = "cu13.0-default-el9"
FILES = {
    "source/a.cu": '__global__ void k(float *p) { *p = 2; }\nextern "C" void run(float *p) { k<<<1, 1>>>(p); }\n',
    "source/z.c": "#include <zlib.h>\nint main(void) { return !zlibVersion(); }\n",
    "source/Makefile": """\
all: liba.so.1 libb.so z
libb.so:
\techo 'extern "C" void run() { throw 1; }' | g++ -shared -fPIC -xc++ - -o $@
a.o: a.cu
\t$(CUDA)/bin/nvcc -arch=sm_80 -Xcompiler -fPIC -I$(CUDA)/include -c $< -o $@
liba.so.1: a.o
\t/usr/bin/g++ -shared -Wl,-soname,$@ $< -L$(CUDA)/lib64 -lcudart_static -ldl -lrt -pthread -o $@
z: z.c
\t$(CC) $< -lz -o $@
""",
    "source/sub/CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.20)
project(b C)
find_library(OF_A_TOOL curl)
if(OF_A_TOOL)
  message(FATAL_ERROR "CMake's own library is offered: ${OF_A_TOOL}")
endif()
add_library(b STATIC ../z.c)
install(TARGETS b)
""",
    "a.1": ".TH A 1\n",
    "a.spec": """\
Name: a
Version: 1.0
Release: %autorelease -b 3
Summary: A test
License: MIT
#Source0: %{name}-%{version}.zip
Source0: a.tar.gz
Source1: https://example.com/%{name}.1
BuildRequires: gcc-c++, zlib-devel >= 1.2 libunheard-devel
%if 0%{?rhel} == 9
Provides: on-el9
%endif
%systemd_requires
%description
A test.
%prep
%autosetup
%build
test "%{_smp_mflags}" = -j1
test -z "$(ls /usr/lib64/libcurl.so /usr/lib/*-linux-gnu 2>/dev/null)"
getconf GNU_LIBC_VERSION | grep -x "glibc 2.28"
if pkg-config --exists libcurl || echo "#include <curl/curl.h>" | gcc -E - >/dev/null 2>&1; then exit 1; fi
test /usr/local/cuda -ef %{cuda_home}
test /usr/local/cuda-13 -ef %{cuda_home} && cuda-g++ --version && grep 'VERSION_ID="9"' /etc/os-release
env -i PATH=/usr/bin gcc -c z.c -o /dev/null && test -x /usr/lib/rpm/find-requires
%make_build CUDA=%{cuda_home}
./z
echo "void run(); int main() { run(); }" | gcc -xc - -xnone libb.so -o c
/sbin/ldconfig -n . && /usr/sbin/ldconfig -n .
echo %{?__global_ldflags} | grep relro
ar qU libown.a a.o
mkdir build; cd build
%cmake ../sub
%make_build
%install
%make_install -C build
install -Dt %{buildroot}%{_libdir} liba.so.1 libown.a
install -Dm644 %{SOURCE1} %{buildroot}%{_mandir}/man1/a.1
install -Dm644 z.c %{buildroot}%{_pkgdocdir}/z.c
%ldconfig_scriptlets
%preun
%systemd_preun a.service
%check
TZ=UTC ar tv %{buildroot}%{_libdir}/libown.a | grep 1970
%files
%doc z.c
%{_libdir}/liba.so.1
%{_libdir}/libb.a
%{_libdir}/libown.a
%{_mandir}/man1/a.1.gz
%changelog
%autochangelog
""",
}


@pytest.fixture
def build(cukiln, write_matrix, tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    package = {"name": "a", "version": "1.0", "source": {"path": "source"}, "recipe": "cmake", "spec": "a.spec"}
    return lambda: cukiln("build", "-j", 1, "-f", write_matrix(package=package), "--out", tmp_path / "out")


def test_an_ordinary_spec_finds_what_its_distro_has_and_no_more(build, tmp_path):
    done, cell = build(), tmp_path / "out" / CELL
    assert done.exit_code == 0, done.output
    assert "Provides: a = 1.0-3.el9 a(x86-64) = 1.0-3.el9 liba.so.1()(64bit) on-el9" in (cell / "build.log").read_text()
    assert "warning: `local` has not installed libunheard-devel;" in (cell / "build.log").read_text()
    assert "CUDA sm_80 a.cu" in [
        timing["label"] for timing in json.loads((cell / "result.json").read_text())["timings"]
    ]
    assert b"disable --now a.service" in (cell / "a-1.0-3.el9.x86_64.rpm").read_bytes()
    assert b"a.1\0" in (cell / "a-1.0-3.el9.src.rpm").read_bytes()


def test_a_macro_that_is_missing_is_named(build, tmp_path):
    (tmp_path / "a.spec").write_text(FILES["a.spec"].replace("./z\n", "%py3_build\ncp z %{_javadir} %{?optional}\n"))
    done = build()
    assert done.exit_code and "a.spec needs %_javadir (line 28), %py3_build (line 27), which" in done.output
