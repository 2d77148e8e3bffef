# Cases for broken_builds.py. Each is a shell command (`run`) or the sections of a spec. `expect` is model-labelled.
first set:
  nvcc-undefined: {write: {a.cu: "__global__ void k(int*p){*p=q;}"}, run: nvcc -c a.cu, expect: '"q" is undefined'}
  nvcc-old-arch: {write: {a.cu: ""}, build: nvcc -arch=sm_61 -c a.cu, expect: 'nvcc fatal'}
  nvcc-host-call: {write: {a.cu: "int f(); __global__ void k(){f();}", Makefile: "all:\n\tnvcc -c a.cu"}, build: make, expect: 'calling a __host__'}
  nvcc-shared: {write: {a.cu: "__global__ void k(int*p){__shared__ int s[99999]; s[*p]=1; __syncthreads(); *p=s[p[1]];}"}, build: nvcc -c a.cu, expect: too much shared}
  nvcc-wgmma: {write: {a.cu: '__global__ void k(){asm volatile("wgmma.fence.sync.aligned;");}'}, build: nvcc -arch=sm_90 -c a.cu, expect: 'wgmma.fence'}
  nvcc-bad-ptx: {write: {a.cu: '__global__ void k(){asm volatile("frob 1 2;");}'}, run: nvcc -c a.cu, expect: 'ptxas.*line'}
  nvcc-extern: {write: {a.cu: "__device__ int f(); __global__ void k(int*p){*p=f();}"}, build: nvcc -c a.cu, expect: Unresolved extern}
  nvlink: {write: {a.cu: "__device__ int f(); __global__ void k(int*p){*p=f();} int main(){k<<<1,1>>>(0);}"}, build: nvcc -rdc=true a.cu, expect: 'nvlink error'}
  nvcc-template: {write: {l.h: "template<int N> struct T{static_assert(N%8==0,\"tile\");};\ntemplate<int N> struct G{T<N> t;};", a.cu: "#include \"l.h\"\nG<3> g;"}, build: nvcc -c a.cu, expect: static assertion}
  nvcc-ccbin: {write: {a.cu: ""}, build: nvcc -ccbin /usr/bin/g++-99 -c a.cu, expect: '^/usr/bin/g\+\+-99: No such'}
  nvcc-std: {write: {a.cu: ""}, build: nvcc -std=c++29 -c a.cu, expect: 'nvcc fatal'}
  nvcc-memory: {write: {a.cu: "__global__ void k(){}"}, build: "ulimit -v 60000; nvcc -c a.cu", expect: '(?i)memory|failed to map'}
  nvcc-full: {write: {a.cu: "__global__ void k(){}"}, build: "nvcc -E a.cu -o /dev/full", expect: 'No space'}
  nvcc-no-gpu: {write: {a.cu: "#include <cstdio>\nint main(){int n; auto e=cudaGetDeviceCount(&n); fprintf(stderr,\"a.cu:2 %s\\n\",cudaGetErrorString(e)); return 1;}"}, build: nvcc a.cu, check: ./a.out, expect: '^a.cu:2'}
  cmake-arch: {write: {CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t CUDA)"}, build: cmake -B b -DCMAKE_CUDA_ARCHITECTURES=50, expect: 'nvcc fatal'}
  cmake-config: {write: {CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t NONE)\nfind_package(Frob REQUIRED)"}, build: cmake -B b, expect: 'Could not find a package conf'}
  cmake-module: {write: {CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t C)\nfind_package(Doxygen)\nfind_package(GSL REQUIRED)"}, build: cmake -B b, expect: 'Could NOT find GSL'}
  cmake-old: {write: {CMakeLists.txt: "cmake_minimum_required(VERSION 9.0)"}, build: cmake -B b, expect: 'or higher is required'}
  cmake-source: {write: {CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t C)\nadd_library(t x.c)"}, build: cmake -B b, expect: Cannot find source file}
  cmake-command: {write: {CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t NONE)\nadd_custom_target(g ALL COMMAND protoc9 x)"}, build: "cmake -B b -G Ninja\nninja -C b", expect: 'protoc9: not found'}
  cmake-fetch: {write: {CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t NONE)\ninclude(FetchContent)\nFetchContent_Declare(d GIT_REPOSITORY file:///none/d.git)\nFetchContent_MakeAvailable(d)"}, build: cmake -B b, expect: '^fatal: '}
  ctest: {write: {CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t NONE)\nenable_testing()\nadd_test(a sh -c \"echo a.c:1:1: error: wanted\")\nadd_test(b false)"}, build: cmake -B b, check: ctest --test-dir b -V, expect: '\*\*\*Failed'}
  ninja-link: {write: {a.c: "int f(); int main(){int u; return f();}", CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t C)\nadd_executable(t a.c)"}, build: "CFLAGS=-Wall cmake -B b -G Ninja\nninja -v -C b", expect: undefined reference}
  gcc-template: {write: {a.cc: "#include <algorithm>\n#include <list>\nint main(){std::list<int> l; std::sort(l.begin(),l.end());}"}, build: g++ -fdiagnostics-color=always -c a.cc, expect: 'error: '}
  gcc-werror: {write: {a.c: "#include <stdio.h>\nvoid f(char*s){int u; printf(s);}"}, build: gcc -Wall -Werror=format-security -c a.c, expect: 'error: format'}
  gcc-asm: {write: {a.c: 'void f(){__asm__("frob");}'}, build: gcc -c a.c, expect: no such instruction}
  gcc-twice: {write: {a.c: "int n; int main(){}", b.c: "int n;"}, build: gcc a.c b.c, expect: multiple definition}
  ld-version-script: {write: {a.c: "int f(){return 0;}", v.map: "V1 { global f }"}, build: "gcc -shared a.c -Wl,--version-script=v.map", expect: 'ld:.*v.map'}
  clang-header: {write: {a.c: "#include <frob.h>"}, run: clang -c a.c, expect: file not found}
  fortran: {write: {a.f90: "program a\nimplicit none\nx=1\nend"}, build: gfortran a.f90, expect: '^Error: '}
  make-separator: {write: {Makefile: "all:\n    true"}, build: make, expect: missing separator}
  make-tolerated: {write: {Makefile: "all:\n\t-gcc -c none.c\n\t./gen.sh", gen.sh: "true"}, build: make, expect: Permission denied}
  make-script: {write: {Makefile: "all:\n\t@echo generating tables\n\t@echo 'table 7 has a gap after row 12' >&2; exit 3"}, build: make, expect: '^table 7'}
  autoconf-library: {write: {configure.ac: "AC_INIT(t,1)\nAC_PROG_CC\nAC_CHECK_LIB(frob,f,,AC_MSG_ERROR([libfrob is needed]))\nAC_OUTPUT"}, build: "autoconf\n./configure || { cat config.log; exit 1; }", expect: '^configure: error'}
  autoconf-macro: {write: {configure.ac: "AC_INIT(t,1)\nFROB_CHECK(a, b)\nAC_OUTPUT"}, build: "autoconf\n./configure", expect: 'syntax error near'}
  automake-test: {write: {configure.ac: "AC_INIT(t,1)\nAM_INIT_AUTOMAKE(foreign)\nAC_CONFIG_FILES(Makefile)\nAC_OUTPUT", Makefile.am: "TESTS=a.sh b.sh c.sh\nXFAIL_TESTS=a.sh", a.sh: exit 1, b.sh: exit 0, c.sh: exit 1}, build: "chmod +x *.sh; autoreconf -i\n./configure", check: make check, expect: '^FAIL: c.sh'}
  meson-dependency: {write: {meson.build: "project('t','c')\ndependency('opt9',required:false)\ndependency('frob')"}, build: meson setup b, expect: 'ERROR: Dep'}
  meson-option: {write: {meson.build: "project('t')"}, build: meson setup b -Dfrob=1, expect: 'ERROR: Unknown'}
  meson-test: {write: {meson.build: "project('t')\ntest('a',find_program('true'))\ntest('b',find_program('false'))"}, build: meson setup b, check: meson test -C b --print-errorlogs, expect: ' FAIL '}
  rust-type: {write: {Cargo.toml: "[package]\nname='t'\nversion='0.1.0'", src/main.rs: 'fn main(){let u=1; let x:u8="a";}'}, build: cargo build --offline, expect: '^error\['}
  rust-syntax: {write: {Cargo.toml: "[package]\nname='t'\nversion='0.1.0'", src/main.rs: 'fn main(){let = ;}'}, build: cargo build --offline, expect: '^error: '}
  rust-crate: {write: {Cargo.toml: "[package]\nname='t'\nversion='0.1.0'\n[dependencies]\nfrob9={path='../none'}", src/main.rs: 'fn main(){}'}, build: cargo build --offline, expect: '^error: '}
  rust-script: {write: {Cargo.toml: "[package]\nname='t'\nversion='0.1.0'", build.rs: 'fn main(){panic!("no frob")}', src/main.rs: 'fn main(){}'}, build: cargo build --offline, expect: panicked at}
  rust-test: {write: {Cargo.toml: "[package]\nname='t'\nversion='0.1.0'", src/lib.rs: '#[test] fn a(){} #[test] fn b(){assert_eq!(1,2)}'}, check: cargo test --offline, expect: panicked at}
  go-undefined: {write: {go.mod: module t, a.go: "package main\nfunc main(){x()}"}, build: go build, expect: 'undefined: x'}
  go-import: {write: {go.mod: module t, a.go: "package main\nimport _ \"example.org/frob\"\nfunc main(){}"}, build: GOPROXY=off go build, expect: no required module}
  java: {write: {A.java: "class A { Frob f; }"}, build: javac A.java, expect: cannot find symbol}
  perl-module: {write: {Makefile.PL: "use Frob::Nicate;"}, build: perl Makefile.PL, expect: Can't locate}
  perl-test: {write: {t/a.t: "use Test::More; warn 'Error: wanted'; ok 1; is 1,2,'sum'; done_testing;"}, check: prove t, expect: Failed test}
  perl-die: {write: {gen.pl: "print qq(reading\\n); die 'Need at least version 3 of the tables';"}, build: perl gen.pl, expect: Need at least}
  ruby-require: {write: {a.rb: "require 'frob'"}, check: ruby a.rb, expect: cannot load such}
  ruby-test: {write: {a.rb: "require 'minitest/autorun'\nclass A < Minitest::Test\ndef test_a; nil.frob; end\nend"}, check: ruby a.rb, expect: NoMethodError}
  pytest-assert: {write: {test_a.py: "def test_a(): print('error: wanted')\ndef test_b(): assert 1 == 2"}, check: pytest -s, expect: '^E  '}
  pytest-import: {write: {test_a.py: "import frob"}, check: pytest, expect: '^E  '}
  pytest-option: {write: {pytest.ini: "[pytest]\naddopts=--frob"}, check: pytest, expect: unrecognized arguments}
  unittest: {write: {test_a.py: "import unittest, logging\nclass A(unittest.TestCase):\n  def test_a(self):\n    try: 1/0\n    except Exception: logging.exception('wanted')\n  def test_b(self): self.assertEqual(1,2)"}, check: python -m unittest, expect: '^AssertionError'}
  pip-missing: {run: pip install --no-index --target x frob9, expect: Could not find a version}
  pip-backend: {write: {pyproject.toml: "[build-system]\nrequires=[]\nbuild-backend='b'\nbackend-path=['.']", b.py: "def build_wheel(*a,**k): raise OSError('nvcc is too old')"}, build: pip wheel --no-index --no-build-isolation ., expect: '^ *OSError'}
  python-syntax: {write: {setup.py: "print 'a'"}, build: python setup.py build, expect: '^SyntaxError'}
  npm-script: {write: {package.json: '{"scripts":{"build":"node b.js"}}', b.js: "require('frob')"}, build: npm run build, expect: 'Error: Cannot find module'}
  rpm-tag: {head: "Sorce0: a.tar", expect: Unknown tag}
  rpm-requires: {head: "BuildRequires: frob-devel", expect: is needed by}
  rpm-cd: {prep: cd tiny-1.0, expect: 'cd: tiny-1.0'}
  rpm-patch: {write: {a: "one", p: "--- a\n+++ a\n@@ -1 +1 @@\n-two\n+three"}, prep: patch -f a p, expect: FAILED at}
  rpm-tar: {write: {a.tar.gz: "<html>"}, prep: tar xzf a.tar.gz, expect: not in gzip}
  rpm-sed: {write: {a: ""}, prep: "rm none || :\nsed -i 's/a/b' a", expect: '^sed: '}
  rpm-macro: {build: "%frob_build", expect: no job control}
  rpm-silent: {write: {a: ""}, build: "ls none || :", check: grep -q frob a, expect: '^\+ grep'}
  rpm-not-found: {write: {README: ""}, files: "/usr/bin/tiny\n%doc README", expect: '^error: File not found'}
  rpm-unpackaged: {install: "touch %{buildroot}/extra", expect: '^error: Installed'}
  rpm-noarch: {head: "BuildArch: noarch", install: "cp /bin/true %{buildroot}/t", files: /t, expect: '^error: Arch dep'}
  rpm-install: {install: "install -m755 tiny %{buildroot}/usr/bin/tiny", expect: '^install: '}
  dnf-missing: {run: "mkdir r; createrepo_c -q r; dnf -y --nogpgcheck --installroot $PWD/root --releasever 9 --repofrompath r,$PWD/r install frob", expect: No match for}
  dnf-repository: {run: "dnf -y --nogpgcheck --installroot $PWD/root --releasever 9 --repofrompath r,$PWD/none --setopt r.skip_if_unavailable=0 install frob", expect: '^Error: Failed to download'}
  ok-rpm-noise: {write: {a.c: "int f(){return x;}", test_a.py: "def test_a(): assert 0"}, build: "gcc -c a.c || :\nmake none || :", check: "pytest || :"}
  ok-make-ignored: {write: {a.c: "int f(){return x;}", Makefile: "all:\n\t-gcc -c a.c\n\t@echo done"}, run: make}
  ok-nvcc-warnings: {write: {a.cu: "__global__ void k(){int error;}"}, run: nvcc -Xptxas -v -c a.cu}
  ok-cmake-probes: {write: {a.c: "int main(){}", CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t C)\nfind_package(GSL)\ntry_compile(R ${CMAKE_BINARY_DIR}/probe ${CMAKE_SOURCE_DIR}/b.c OUTPUT_VARIABLE O)\nmessage(${O})\nadd_executable(t a.c)", b.c: "int x=y;"}, run: "cmake -B b -G Ninja && ninja -C b"}
  ok-pytest-noise: {write: {test_a.py: "import traceback,pytest\ndef test_a():\n  try: open('none')\n  except OSError: traceback.print_exc()\n@pytest.mark.xfail\ndef test_b(): assert 0"}, run: pytest -s -rA}
  ok-rust-panic: {write: {Cargo.toml: "[package]\nname='t'\nversion='0.1.0'", src/lib.rs: '#[test] #[should_panic] fn b(){panic!("error: wanted")}'}, run: cargo test --offline -- --nocapture}
  ok-meson-xfail: {write: {meson.build: "project('t')\ntest('b',find_program('cat'),args:'none',should_fail:true)"}, run: "meson setup b && meson test -v -C b"}
  ok-perl-todo: {write: {t/a.t: "use Test::More; TODO: {local $TODO='later'; is 1,2;} done_testing;"}, run: prove -v t}
  ok-probe-script: {write: {a.c: "#include <frob.h>", b.c: "int main(){}"}, run: "gcc -c a.c || echo 'frob: no, using the built-in one'; echo 'CC b.c'; gcc b.c; echo 'LD a.out'; echo 'Build finished'"}
second set:
  nvcc-lambda: {write: {a.cu: "template<class F> __global__ void k(F f){f();}\nint main(){k<<<1,1>>>([] __device__ (){});}"}, build: nvcc -c a.cu, expect: 'error: '}
  nvcc-atomic-half: {write: {a.cu: "__global__ void k(float4*p){atomicAdd(p,*p);}"}, build: "nvcc -gencode arch=compute_75,code=sm_75 -gencode arch=compute_90,code=sm_90 -c a.cu", expect: 'error: no instance'}
  nvcc-thrust: {write: {a.cu: "#include <cuda/std/array>\nstruct S{S(int);};\ncuda::std::array<S,2> a{};"}, build: nvcc -c a.cu, expect: 'error'}
  nvcc-gencode: {write: {a.cu: ""}, build: "nvcc -gencode arch=compute_90,code=sm_80 -c a.cu", expect: 'nvcc fatal'}
  nvcc-constant: {write: {a.cu: "__constant__ int c[99999]; __global__ void k(int*p){*p=c[*p];}"}, build: nvcc -c a.cu, expect: 'too much'}
  nvcc-cp-async: {write: {a.cu: '__global__ void k(){asm volatile("cp.async.commit_group;");}', CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t CUDA)\nadd_library(t a.cu)"}, build: "cmake -B b -G Ninja '-DCMAKE_CUDA_ARCHITECTURES=75;80'\ncmake --build b", expect: 'requires .target'}
  nvcc-no-cudart: {write: {a.cu: "__global__ void k(){} int main(){k<<<1,1>>>();}"}, build: "nvcc -c a.cu\ng++ a.o", expect: undefined reference}
  nvcc-file-limit: {write: {a.cu: "__global__ void k(){}"}, build: "ulimit -f 20; nvcc -c a.cu", expect: '(?i)size limit'}
  nvcc-tmpdir: {write: {a.cu: ""}, build: "TMPDIR=/none nvcc -c a.cu", expect: 'nvcc fatal'}
  clang-cuda: {write: {a.cu: ""}, build: "clang --cuda-path=/none --cuda-gpu-arch=sm_70 -c a.cu", expect: 'error: '}
  clang-hip: {write: {a.hip: ""}, build: "clang --offload-arch=gfx906 -c a.hip", expect: 'error: '}
  make-parallel: {write: {a.c: "int a=b;", b.c: "int f(){int u;}", Makefile: "all: a.o slow\nslow:\n\t@sleep 1; sh -xc 'gcc -Wall -c b.c; ls none; true'"}, build: make -j2, expect: 'a.c.*error'}
  make-recursive: {write: {Makefile: "all:\n\t$(MAKE) -C sub", sub/Makefile: "all: gen.h"}, build: make, expect: No rule}
  make-crash: {write: {g.c: "int main(){return *(volatile int*)0;}", Makefile: "all: g\n\t./g"}, build: make, expect: Segmentation}
  make-diff: {write: {a: one, b: two, Makefile: "check:\n\t@echo comparing\n\t@cmp a b"}, check: make check, expect: differ}
  make-library: {write: {l.c: "int f(){return 0;}", m.c: "int f(); int main(){return f();}"}, build: "gcc -shared -fPIC l.c -o libl.so\ngcc m.c -L. -ll", check: ./a.out, expect: error while loading}
  gcc-static: {write: {m.c: "int main(){}"}, build: "gcc m.c -lfrob", expect: cannot find}
  gcc-bad-object: {write: {m.o: "junk junk junk ("}, build: "gcc m.o", expect: 'not recognized'}
  gcc-pragma: {write: {m.c: "#warning old\n#error this target is not supported"}, build: "gcc -c m.c", expect: 'error: #error'}
  pkg-config: {write: {configure.ac: "AC_INIT(t,1)\nPKG_CHECK_MODULES(F,frob >= 2)\nAC_OUTPUT"}, build: "autoreconf -i\n./configure", expect: '^configure: error'}
  autoconf-compiler: {write: {configure.ac: "AC_INIT(t,1)\nAC_PROG_CC\nAC_OUTPUT"}, build: "autoconf\nCFLAGS=-mfrob ./configure", expect: cannot create executables}
  automake-file: {write: {configure.ac: "AC_INIT(t,1)\nAM_INIT_AUTOMAKE\nAC_CONFIG_FILES(Makefile)\nAC_OUTPUT", Makefile.am: ""}, build: autoreconf -i, expect: 'required file'}
  cmake-unknown: {write: {CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t NONE)\ncuda_frob(a)"}, build: cmake -B b, expect: Unknown CMake command}
  cmake-target: {write: {a.c: "", CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t C)\nadd_library(t a.c)\ntarget_link_libraries(t CUDA::frob)"}, build: cmake -B b, expect: 'Target "t" links'}
  cmake-install: {write: {CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t NONE)\ninstall(FILES none DESTINATION x)"}, build: cmake -B b, install: "DESTDIR=%{buildroot} cmake --install b", expect: INSTALL cannot find}
  cmake-no-compiler: {write: {CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t CXX)"}, build: cmake -B b -DCMAKE_CXX_FLAGS=-mfrob, expect: 'error: unrecognized'}
  meson-program: {write: {meson.build: "project('t')\nfind_program('frob')"}, build: meson setup b, expect: 'ERROR: Program'}
  meson-wrap: {write: {meson.build: "project('t')\nsubproject('s')", subprojects/s.wrap: "[wrap-git]\nurl=file:///none\nrevision=head"}, build: meson setup b --wrap-mode=nodownload, expect: 'ERROR: '}
  meson-generator: {write: {meson.build: "project('t')\ncustom_target('g',output:'g',command:['python',files('g.py')],build_by_default:true)", g.py: "{}['arch']"}, build: "meson setup b\nmeson compile -C b", expect: '^KeyError'}
  rust-feature: {write: {Cargo.toml: "[package]\nname='t'\nversion='0.1.0'\nrust-version='9.0'", src/lib.rs: ''}, build: cargo build --offline, expect: '^error: '}
  rust-link: {write: {Cargo.toml: "[package]\nname='t'\nversion='0.1.0'", src/main.rs: '#[link(name="frob")] extern "C" {} fn main(){}'}, build: cargo build --offline, expect: '(find|library) -lfrob'}
  rust-deny: {write: {Cargo.toml: "[package]\nname='t'\nversion='0.1.0'", src/lib.rs: "#![deny(warnings)]\nfn a(){}\nfn b(){}"}, build: cargo build --offline, expect: '^error: function'}
  rust-offline: {write: {Cargo.toml: "[package]\nname='t'\nversion='0.1.0'\n[dependencies]\nfrob9='1'", src/lib.rs: ''}, build: cargo build --offline, expect: '^error: '}
  go-test: {write: {go.mod: module t, a_test.go: "package t\nimport \"testing\"\nfunc TestA(t *testing.T){t.Log(\"error: wanted\")}\nfunc TestB(t *testing.T){t.Fatal(\"sum\")}"}, check: go test -v, expect: '^--- FAIL'}
  go-vendor: {write: {go.mod: "module t\ngo 1.19\nrequire example.org/f v1.0.0", a.go: "package t", vendor/modules.txt: ""}, build: go build, expect: inconsistent vendoring}
  java-release: {write: {A.java: "class A {}"}, build: javac -source 5 -target 5 A.java, expect: '^error: Source'}
  java-run: {write: {A.java: "class A {public static void main(String[] a){throw new IllegalStateException(\"no table\");}}"}, build: javac A.java, check: java A, expect: '^Exception in'}
  perl-version: {write: {Makefile.PL: "use 5.999;"}, build: perl Makefile.PL, expect: 'this is only'}
  perl-test-dies: {write: {t/a.t: "use Test::More tests=>1; Frob->new;"}, check: prove t, expect: "Can't locate object"}
  ruby-syntax: {write: {a.rb: "def a(\nend"}, build: ruby a.rb, expect: syntax error}
  ruby-gem: {write: {a.gemspec: "Gem::Specification.new{|s| s.name='a'; s.version='1'; s.summary='a'; s.authors=['a']; s.files=['none']}"}, build: gem build a.gemspec, expect: 'are not files'}
  python-chain: {write: {setup.py: "try:\n  import frob\nexcept ImportError:\n  raise SystemExit('frob is needed to build this')"}, build: python setup.py build, expect: '^frob is needed'}
  python-attribute: {write: {setup.py: "import configparser\nconfigparser.Frob()"}, build: python setup.py build, expect: '^AttributeError'}
  python-extension: {write: {a.c: "#include <frob.h>", setup.py: "from setuptools import *\nsetup(name='a',ext_modules=[Extension('a',['a.c'])])"}, build: python setup.py build, expect: 'fatal error'}
  pytest-conftest: {write: {conftest.py: "from os import frob", test_a.py: ""}, check: pytest, expect: '^E  '}
  pytest-fixture: {write: {test_a.py: "def test_a(frob): pass"}, check: pytest, expect: '^E  '}
  doctest: {write: {a.py: "'''\n>>> 1+1\n3\n'''"}, check: python -m doctest a.py, expect: '^Failed example'}
  node-assert: {write: {a.js: "require('assert').equal(1,2)"}, check: node a.js, expect: '^AssertionError'}
  rpm-ln: {install: "touch %{buildroot}/a\nln -s x %{buildroot}/a", expect: '^ln: '}
  rpm-rmdir: {install: "mkdir -p %{buildroot}/a/b\nrmdir %{buildroot}/a", expect: '^rmdir: '}
  rpm-subpackage: {files: "%files devel", expect: '^error: '}
  rpm-version: {head: "Requires: frob >=", expect: '^error: '}
  rpm-git-apply: {write: {a: "one", p: "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-two\n+three"}, prep: git apply p, expect: patch failed}
  rpm-buildroot: {install: "echo %{buildroot} > %{buildroot}/a\n/usr/lib/rpm/check-buildroot", files: /a, expect: '^Found '}
  rpm-unzip: {prep: "xz -dc none.tar.xz | tar x", expect: '^xz: '}
  dnf-provides: {head: "Requires: frob", run: "rpmbuild -bb --quiet -D \"_topdir $PWD/../..\" ../../tiny.spec 2>/dev/null; dnf -y --nogpgcheck --installroot $PWD/root --releasever 9 --repofrompath r,$(mkdir r; createrepo_c -q r; echo $PWD/r) install ../../RPMS/*/*.rpm", write: {a: ""}, expect: nothing provides}
  ok-automake: {write: {configure.ac: "AC_INIT(t,1)\nAM_INIT_AUTOMAKE(foreign)\nAC_CONFIG_FILES(Makefile)\nAC_OUTPUT", Makefile.am: "TESTS=a.sh\nXFAIL_TESTS=a.sh", a.sh: exit 1}, run: "chmod +x a.sh; autoreconf -i && ./configure && make check"}
  ok-go-test: {write: {go.mod: module t, a_test.go: "package t\nimport (\"testing\";\"fmt\")\nfunc TestA(t *testing.T){fmt.Println(\"a.go:1:1: wanted\\nError: wanted\")}"}, run: go test -v}
  ok-ctest: {write: {CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t NONE)\nenable_testing()\nadd_test(a make none)\nset_tests_properties(a PROPERTIES WILL_FAIL 1)"}, run: "cmake -B b && ctest --test-dir b -V"}
  ok-unittest: {write: {test_a.py: "import unittest, logging\nclass A(unittest.TestCase):\n  def test_a(self):\n    try: import frob\n    except Exception: logging.exception('wanted')"}, run: python -m unittest}
  ok-minitest: {write: {a.rb: "require 'minitest/autorun'\nclass A < Minitest::Test\ndef test_a; warn 'fatal: wanted'; end\ndef test_b; skip; end\nend"}, run: ruby a.rb -v}
  ok-rpm-retry: {write: {a.c: "int main(){}"}, build: "gcc -mfrob a.c || gcc a.c\ngit describe || :", install: "cp none %{buildroot} || :\nrm -r %{buildroot}/x || :"}
  ok-werror-note: {write: {a.c: "#warning error handling is missing: cannot recover"}, run: gcc -c a.c}
  ok-setuptools: {write: {a.c: "#include <frob.h>", setup.py: "from setuptools import *\nsetup(name='a',ext_modules=[Extension('a',['a.c'],optional=True)])"}, run: python setup.py build}
  ok-javac-notes: {write: {A.java: "class A { Object o = new Integer(1); java.util.List<String> l = new java.util.ArrayList(); }"}, run: javac A.java}
third set:
  pypi-psycopg2: {run: "PATH=/none $(which python) -m pip wheel --no-deps --no-binary psycopg2 psycopg2==2.9.9", expect: 'Error: pg_config'}
  pypi-pygraphviz: {run: "pip wheel --no-deps --no-binary pygraphviz pygraphviz==1.12", expect: 'fatal error: graphviz'}
  pypi-pycairo: {run: "PKG_CONFIG_LIBDIR=/none pip wheel --no-deps --no-binary pycairo pycairo==1.25.1", expect: 'Package cairo was not found'}
  pypi-old-yaml: {run: "pip wheel --no-deps --no-binary pyyaml pyyaml==5.4.1", expect: 'AttributeError: .*cython_sources'}
  pypi-ujson: {run: "CC=frobcc pip wheel --no-cache-dir --no-deps --no-binary ujson ujson==5.9.0", expect: "error: .*frobcc"}
  nvcc-launch-bounds: {write: {a.cu: "__global__ void __cluster_dims__(2,1,1) k(){}"}, build: nvcc -arch=sm_80 -c a.cu, expect: 'error'}
  nvcc-two-kernels: {write: {a.cu: "__device__ int n;", b.cu: "__device__ int n; int main(){}"}, build: "nvcc -dc a.cu b.cu\nnvcc a.o b.o", expect: '(?i)multiple definition'}
  nvcc-mixed-archs: {write: {a.cu: "__device__ int f(){return 1;}", b.cu: "__device__ int f(); __global__ void k(int*p){*p=f();} int main(){k<<<1,1>>>(0);}"}, build: "nvcc -arch=sm_90 -dc a.cu\nnvcc -arch=sm_80 -dc b.cu\nnvcc -arch=sm_80 a.o b.o", expect: 'nvlink (error|fatal)'}
  nvcc-spill-error: {write: {a.cu: "__global__ void k(int*p){volatile int l[999]; l[p[1]]=1; *p=l[*p];}"}, build: "nvcc -Xptxas -warn-lmem-usage,-Werror -c a.cu", expect: '^ptxas error'}
  nvcc-werror: {write: {a.cu: "__global__ void k(){int u;}"}, build: nvcc -Werror all-warnings -c a.cu, expect: 'never referenced'}
  nvcc-pic: {write: {a.cu: "__global__ void k(){} int n; int f(){k<<<1,1>>>(); return n;}"}, build: "nvcc -c a.cu\ng++ -shared a.o", expect: 'can not be used'}
  nvcc-no-input: {build: nvcc -c gemm.cu, expect: 'gemm.cu: No such'}
  cmake-empty-archs: {write: {a.cu: "", CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t CUDA)\nadd_library(t a.cu)\nset_property(TARGET t PROPERTY CUDA_ARCHITECTURES \"\")"}, build: cmake -B b, expect: 'CUDA_ARCHITECTURES is empty'}
  cmake-toolkit-version: {write: {CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t CXX)\nfind_package(CUDAToolkit 99 REQUIRED)"}, build: cmake -B b, expect: 'Could NOT find CUDAToolkit'}
  cmake-parse: {write: {CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t NONE"}, build: cmake -B b, expect: 'Parse error'}
  cmake-subdirectory: {write: {CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t NONE)\nexecute_process(COMMAND git describe)\nadd_subdirectory(cutlass)"}, build: cmake -B b, expect: 'add_subdirectory given'}
  cmake-not-found-variable: {write: {a.c: "", CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t C)\nfind_library(L frob)\nadd_library(t a.c)\ntarget_link_libraries(t ${L})"}, build: cmake -B b, expect: 'set to NOTFOUND'}
  ctest-crash: {write: {a.c: "#include <stdlib.h>\nint main(){abort();}", CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t C)\nenable_testing()\nadd_executable(a a.c)\nadd_test(a a)"}, build: "cmake -B b\nmake -C b", check: ctest --test-dir b --output-on-failure, expect: 'Test +#1'}
  ninja-cycle: {write: {build.ninja: "rule c\n command=true\nbuild a: c b\nbuild b: c a"}, build: ninja a, expect: 'dependency cycle'}
  ninja-tool: {write: {build.ninja: "rule c\n command=sh g.sh\nbuild a: c", g.sh: "echo reading schema; echo 'schema.idl line 4: two fields share id 7'; exit 1"}, build: ninja, expect: 'share id'}
  libtool-link: {write: {configure.ac: "AC_INIT(t,1)\nAM_INIT_AUTOMAKE(foreign)\nAC_PROG_CC\nLT_INIT\nAC_CONFIG_FILES(Makefile)\nAC_OUTPUT", Makefile.am: "bin_PROGRAMS=a\na_LDADD=libnone.la", a.c: "int main(){}"}, build: "autoreconf -i\n./configure\nmake -j2", expect: 'No rule'}
  autoconf-undefined: {write: {configure.ac: "AC_INIT(t,1)\nAC_FROB\nAC_OUTPUT"}, build: autoreconf -i, expect: 'undefined macro'}
  make-stop: {write: {Makefile: "$(error CUDA_PATH is not set)"}, build: make, expect: 'is not set'}
  make-install: {write: {Makefile: "install:\n\tinstall -o frobuser -d $(DESTDIR)/a"}, install: "make install DESTDIR=%{buildroot}", expect: 'invalid user'}
  make-assert: {write: {a.c: "#include <assert.h>\nint main(){assert(1==2);}", Makefile: "check: a\n\t./a"}, check: make check, expect: 'Assertion'}
  gcc-constexpr: {write: {a.cc: "constexpr int f(int n){return 1/n;}\nconstexpr int x=f(0);"}, build: g++ -c a.cc, expect: 'error: '}
  gcc-vtable: {write: {a.cc: "struct A{virtual void f();}; int main(){A a;}"}, build: g++ -flto a.cc, expect: undefined reference}
  gcc-32: {write: {a.c: "int main(){}"}, build: gcc -m32 a.c, expect: 'cannot find'}
  clang-linker: {write: {a.c: "int main(){}"}, build: clang -fuse-ld=frob a.c, expect: invalid linker}
  meson-syntax: {write: {meson.build: "project('t')\nif true"}, build: meson setup b, expect: 'ERROR'}
  meson-compiler: {write: {meson.build: "project('t','vala')"}, build: meson setup b, expect: 'ERROR'}
  rust-manifest: {write: {Cargo.toml: "[package]\nname='t'\nversion='0.1.0'\nedition='2099'", src/lib.rs: ''}, build: cargo build --offline, expect: '^error: '}
  rust-doctest: {write: {Cargo.toml: "[package]\nname='t'\nversion='0.1.0'", src/lib.rs: "/// ```\n/// assert!(false);\n/// ```\npub fn a(){}"}, check: cargo test --offline, expect: 'panicked at'}
  go-vet: {write: {go.mod: module t, a_test.go: "package t\nimport \"testing\"\nfunc TestA(t *testing.T){t.Logf(\"%d\",\"a\")}"}, check: go test, expect: 'wrong type'}
  go-cgo: {write: {go.mod: module t, a.go: "package main\n// #include <frob.h>\nimport \"C\"\nfunc main(){}"}, build: go build, expect: 'frob.h: No such'}
  java-class: {check: java Frob, expect: 'Could not find or load'}
  perl-makemaker: {write: {Makefile.PL: "use ExtUtils::MakeMaker; WriteMakefile(NAME=>'A',VERSION=>1,PREREQ_PM=>{Frob=>1});", t/a.t: "use Test::More; use Frob;"}, build: "perl Makefile.PL\nmake", check: make test, expect: "Can't locate Frob"}
  ruby-extconf: {write: {extconf.rb: "require 'rbconfig'\nputs 'checking for frob.h... no'\nabort 'libfrob is missing; install it first'"}, build: ruby extconf.rb, expect: 'is missing'}
  python-metadata: {write: {pyproject.toml: "[project]\nname='a'\nversion='x y'"}, build: pip wheel --no-index --no-build-isolation ., expect: '^ *(ValueError: invalid pyproject|error: invalid command)'}
  python-compileall: {write: {a.py: "def f(:"}, install: python -m compileall ., expect: '^SyntaxError'}
  pytest-warning: {write: {test_a.py: "import warnings\ndef test_a(): warnings.warn('old', DeprecationWarning)"}, check: pytest -v -W error, expect: '^E  '}
  pytest-crash: {write: {test_a.py: "import os\ndef test_a(): os.abort()"}, check: pytest, expect: 'Fatal Python error'}
  pytest-empty: {check: pytest, expect: no tests ran}
  npm-missing: {write: {package.json: '{"scripts":{"test":"frobtest"}}'}, check: npm test, expect: 'not found'}
  rpm-mv: {write: {a: ""}, install: "mv a b c %{buildroot}/none/", expect: '^mv: '}
  rpm-chmod: {prep: "git log || :\nchmod -x docs/*.txt", expect: '^chmod: '}
  rpm-file-list: {files: "-f none.lang", expect: '^error: '}
  rpm-exclusive: {head: "ExclusiveArch: s390x", expect: '^error: '}
  rpm-if: {head: "%if 1 +", expect: '^error: '}
  rpm-source: {head: "Source0: none.tar.gz", prep: "%setup -q", expect: 'none.tar.gz: No such'}
  rpm-test: {install: "touch %{buildroot}/a", check: "test -x %{buildroot}/a", files: /a, expect: '^\+ test -x'}
  ok-pypi-simplejson: {run: "CFLAGS=-includefrob.h pip wheel -v --no-cache-dir --no-deps --no-binary simplejson simplejson==3.19.2"}
  ok-libtool: {write: {configure.ac: "AC_INIT(t,1)\nAM_INIT_AUTOMAKE(foreign)\nAC_PROG_CC\nLT_INIT\nAC_CHECK_HEADERS(error.h frob.h)\nAC_CONFIG_FILES(Makefile)\nAC_OUTPUT", Makefile.am: "lib_LTLIBRARIES=liberror.la\nliberror_la_SOURCES=error.c", error.c: "int f(){return 0;}"}, run: "autoreconf -i && ./configure && make && make install DESTDIR=$PWD/d"}
  ok-nvcc-cmake: {write: {a.cu: "__global__ void k(){int error;}", CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t CUDA)\nexecute_process(COMMAND git describe)\nadd_library(t a.cu)"}, run: "cmake -B b -DCMAKE_CUDA_ARCHITECTURES=80 && make -C b VERBOSE=1"}
  ok-rust-warnings: {write: {Cargo.toml: "[package]\nname='t'\nversion='0.1.0'", src/lib.rs: "/// ```compile_fail\n/// x\n/// ```\npub fn a(){let error=1;}"}, run: cargo test --offline -- --nocapture}
  ok-rpm-nested: {write: {a.spec: "Name: a\nFrob: 1"}, check: "! rpmbuild -bb a.spec"}
  ok-pytest-errors: {write: {test_errors.py: "import logging\ndef test_error(): logging.error('cannot connect: No such file or directory')"}, run: "pytest -v -o log_cli=1"}
  ok-git-noise: {write: {a.c: "int main(){}", Makefile: "V:=$(shell git describe; frobtool)\na: a.c"}, run: make}
fourth set:
  nvcc-device-global: {write: {a.cu: "int n;\n__global__ void k(int*p){int unused;*p=n;}"}, run: "nvcc -arch=sm_80 -c a.cu", expect: 'error: identifier "n"'}
  nvcc-kernel-return: {write: {a.cu: "__global__ int k(){return 1;}", Makefile: "all: b.o a.o\nb.o: ; echo 'int error;' | gcc -xc -c - -o b.o\na.o: a.cu ; nvcc -c a.cu"}, run: make, expect: 'a.cu\(1\): error'}
  nvcc-parameter-space: {write: {a.cu: "struct B{char c[40000];};\n__global__ void k(B b,char*p){*p=b.c[*p];}"}, run: "nvcc -arch=sm_80 -c a.cu", expect: '(?i)error.*parameter'}
  nvcc-ptxas-option: {write: {a.cu: "__global__ void k(){}"}, run: "nvcc -Xptxas --frob -c a.cu", expect: 'ptxas fatal'}
  nvcc-recursive-lambda: {write: {a.cu: "template<int N> struct F{static const int v=F<N+1>::v;};\n__global__ void k(int*p){*p=F<0>::v;}"}, run: "nvcc -c a.cu", expect: 'error: excessive recursion'}
  ok-nvcc-host-option: {write: {a.cu: "int main(){}", CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t CUDA)\nadd_library(t a.cu)\ntarget_compile_options(t PRIVATE -fno-plt)"}, run: "cmake -B b -G Ninja -DCMAKE_CUDA_ARCHITECTURES=80 && ninja -C b -v"}
  nvlink-twice: {write: {a.cu: "__device__ int v;\n__global__ void a(){v=1;}", b.cu: "__device__ int v;\n__global__ void b(){v=2;}"}, run: "nvcc -arch=sm_80 -dc a.cu b.cu && nvcc -arch=sm_80 -dlink a.o b.o", expect: 'nvlink error'}
  cmake-cache-moved: {write: {a/CMakeLists.txt: "project(t NONE)", b/CMakeLists.txt: "project(t NONE)"}, run: "cmake -S a -B o && cmake -S b -B o", expect: 'CMake Error'}
  cmake-generator-expression: {write: {a.c: "int main(){}", CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t C)\ninclude(CheckIncludeFile)\ncheck_include_file(frob.h F)\nadd_executable(t a.c)\ntarget_compile_options(t PRIVATE $<FROB:1>)"}, run: "cmake -B b", expect: 'CMake Error'}
  cmake-custom-command: {write: {gen.py: "open('table.csv')", CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t C)\nadd_custom_command(OUTPUT g.c COMMAND python3 ${CMAKE_SOURCE_DIR}/gen.py)\nadd_library(t g.c)"}, build: "cmake -B b && cmake --build b", expect: '^FileNotFoundError'}
  cmake-pkg-check: {write: {CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t C)\nfind_package(PkgConfig)\npkg_check_modules(A quux)\nfind_package(Frob REQUIRED)"}, build: "cmake -B b", expect: 'CMake Error'}
  ctest-timeout: {write: {CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(t NONE)\nenable_testing()\nadd_test(quick true)\nadd_test(slow sleep 9)"}, run: "cmake -B b && ctest --test-dir b --timeout 1", expect: '\*\*\*Timeout'}
  ninja-two-rules: {write: {build.ninja: "rule t\n  command = touch $out\nbuild a: t\nbuild a: t"}, run: ninja, expect: 'ninja: error'}
  ninja-missing-input: {write: {build.ninja: "rule t\n  command = touch $out\nbuild a: t libfrob.a"}, build: ninja, expect: 'ninja: error'}
  gcc-narrowing: {write: {a.cc: "[[deprecated]] int f();\nint g(){return f();}\nchar c[]={300};", Makefile: "a.o: a.cc"}, build: make, expect: 'error: narrowing'}
  gcc-concept: {write: {a.cc: "#include <algorithm>\n#include <list>\nvoid f(std::list<int>&l){std::ranges::sort(l);}"}, run: "g++ -std=c++20 -c a.cc", expect: 'a.cc:3:\d+: error'}
  gcc-march: {write: {a.c: "int main(){}", Makefile: "CFLAGS=-march=armv8-a\na: a.c"}, build: make, expect: 'cc1: error'}
  gcc-intrinsic: {write: {a.c: "#include <immintrin.h>\nvoid f(__m256i*a){*a=_mm256_add_epi32(*a,*a);}"}, run: "gcc -O2 -c a.c", expect: 'error: inlining failed'}
  ld-hidden: {write: {a.c: "__attribute__((visibility(\"hidden\"))) int f(void);\nint g(){return f();}"}, build: "gcc -shared -fPIC a.c", expect: 'undefined reference'}
  ld-option: {write: {a.c: "int main(){}", Makefile: "LDFLAGS=-Wl,-dead_strip_dylibs,--frob\na: a.c"}, run: make, expect: 'ld: (unrecognized|Error)'}
  ld-no-index: {write: {a.c: "int f(){return 0;}", m.c: "int f();int main(){return f();}"}, run: "gcc -c a.c && ar rcS liba.a a.o && gcc m.c liba.a", expect: 'archive has no index'}
  loader: {write: {a.c: "int f(){return 0;}", m.c: "int f();int main(){return f();}"}, build: "gcc -shared -fPIC a.c -o liba.so && gcc m.c -L. -la -o m", check: ./m, expect: 'error while loading shared'}
  sanitizer: {write: {a.c: "#include <stdlib.h>\nint main(){char*p=malloc(1);free(p);return *p;}", Makefile: "check: ; gcc -g -w -fsanitize=address a.c && ./a.out"}, run: make, expect: 'ERROR: AddressSanitizer'}
  cxx-terminate: {write: {a.cc: "#include <stdexcept>\nint main(){throw std::runtime_error(\"no table\");}"}, build: "g++ a.cc", check: ./a.out, expect: 'terminate called'}
  make-include: {write: {Makefile: "include config.mk\nall: ; true"}, build: make, expect: 'config.mk: No such file'}
  make-shell-syntax: {write: {Makefile: "all: ; for f in a b; do echo $$f"}, build: make, expect: '(?i)syntax error'}
  make-not-executable: {write: {gen.sh: "echo", Makefile: "all: ; ./gen.sh"}, build: make, expect: 'Permission denied'}
  script-interpreter: {write: {configure: "#!/usr/bin/env frobsh"}, build: "chmod +x configure\n./configure", expect: 'env: .frobsh'}
  rust-borrow: {write: {Cargo.toml: "[package]\nname='t'\nversion='0.1.0'\nedition='2021'", src/main.rs: "use std::fmt;\nfn main(){let a=vec![1];let b=a;println!(\"{:?}{:?}\",a,b);}"}, build: cargo build --offline, expect: '^error\[E0382'}
  rust-too-old: {write: {Cargo.toml: "[package]\nname='t'\nversion='0.1.0'\nedition='2021'\nrust-version='9.0'", src/main.rs: "fn main(){}"}, run: cargo build --offline, expect: '^error'}
  java-exception-type: {write: {A.java: "class A{void f(){Thread.sleep(1);}}"}, build: javac A.java, expect: 'A.java:1: error'}
  node-module: {write: {package.json: '{"scripts":{"build":"node b.js"}}', b.js: "require('frob')"}, run: npm run build, expect: 'Error: Cannot find module'}
  tcl: {write: {a.tcl: "puts starting\npackage require frob", Makefile: "all: ; tclsh a.tcl"}, run: make, expect: "can't find package"}
  perl-strict: {write: {gen.pl: "use strict;\nprint $x;", Makefile: "all: ; perl gen.pl"}, build: make, expect: 'Global symbol'}
  python-encoding: {write: {gen.py: "print('reading')\nb'\\xff'.decode()", Makefile: "all: ; python3 gen.py"}, build: make, expect: '^UnicodeDecodeError'}
  pip-hash: {write: {r.txt: "six==1.16.0 --hash=sha256:0000000000000000000000000000000000000000000000000000000000000000"}, run: "pip download -r r.txt", expect: 'DO NOT MATCH THE HASHES'}
  pip-python-version: {write: {pyproject.toml: "[project]\nname='t'\nversion='1'\nrequires-python='>=9'"}, run: "pip install --target d .", expect: 'requires a different Python'}
  mypy: {write: {a.py: "x: int = 'a'"}, check: "mypy a.py", expect: 'a.py:1: error'}
  rpm-checksum: {write: {a: "x", sums: "0000000000000000000000000000000000000000000000000000000000000000  a"}, prep: "sha256sum -c sums", expect: '^a: FAILED'}
  rpm-xz: {write: {a.xz: "<html>"}, prep: "xz -d a.xz", expect: 'format not recognized'}
  rpm-doc: {files: "%doc NEWS", expect: 'cannot stat'}
  ok-rpm-changelog: {files: "%changelog\n* yesterday"}
  rpm-glob: {install: "touch %{buildroot}/a.so.2", files: "/a.so.1*", expect: '^error: File not found'}
  rpm-dependency-token: {head: "Requires: frob => ", expect: '^error: line'}
  dpkg-control: {write: {p/DEBIAN/control: "Package: t\nVersion: one"}, run: "dpkg-deb -b p", expect: 'dpkg-deb: error'}
  git-branch: {run: "git init -q a && git -C a -c user.name=a -c user.email=a commit --allow-empty -m a && git clone -b v9 a b", expect: '^fatal'}
  ok-feature-probes: {write: {p.sh: "for h in stdio frob; do echo \"#include <$h.h>\" | gcc -xc -E - >/dev/null && echo \"$h: yes\" || echo \"$h: no\"; done"}, build: "sh p.sh"}
  ok-cmake-warning: {write: {a.c: "int main(){}", CMakeLists.txt: "project(t C)\nfind_package(Frob)\nadd_executable(error_test a.c)"}, run: "cmake -B b -G Ninja && ninja -C b"}
  ok-nvcc-spills: {write: {a.cu: "__global__ void k(float*p){float a[99];for(int i=0;i<99;i++)a[i]=p[i];*p=a[(int)*p];}"}, run: "nvcc -arch=sm_80 -Xptxas -v -c a.cu"}
  ok-node-test: {write: {a.test.js: "require('node:test')('throws an Error',()=>{require('assert').throws(()=>{throw Error('x')})})"}, run: node --test}
  ok-rpm-warnings: {head: "# %{name}", install: "touch %{buildroot}/a\nln -s /a %{buildroot}/b", files: "/a\n/a\n/b"}
  ok-gcc-analyzer: {write: {a.c: "#include <stdlib.h>\nvoid error(){char*p=malloc(1);free(p);free(p);}"}, run: "gcc -fanalyzer -c a.c"}
