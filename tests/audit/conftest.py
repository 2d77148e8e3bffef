import io
import os
import re
import subprocess
import tarfile
from pathlib import Path

import pytest

from cukiln.toolchain.conda import tool_prefix

CUDA_TOOLS = ("cuda-nvcc-impl", "cuda-cudart-dev", "cuda-cudart-static", "cuda-cuobjdump", "cuda-nvdisasm")


class Tools:
    def __init__(self, *specs):
        self.prefix = tool_prefix(*specs)

    def run(self, program, *args, cwd=None, **env):
        env = {**os.environ, "PATH": f"{self.prefix / 'bin'}:{os.environ['PATH']}", **env}
        done = subprocess.run([program, *map(str, args)], cwd=cwd, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def nvcc(self, *args, archs=(), **options):
        targets = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in archs]
        return self.run(
            "nvcc", "-ccbin=x86_64-conda-linux-gnu-g++", "-w", "-Xcompiler=-fPIC", *targets, *args, **options
        )

    def link(self, path, *inputs):
        """Link a shared library with GCC's own specs: conda's add its prefix as an RPATH."""
        compiler = "x86_64-conda-linux-gnu-g++"
        specs = path.with_suffix(".specs")
        specs.write_text(re.sub(r"-rpath /[^\s}]+", "", self.run(compiler, "-dumpspecs")))
        self.run(compiler, f"-specs={specs}", "-shared", "-fPIC", f"-Wl,-soname,{path.name}", "-o", path, *inputs)
        return path

    def library(self, path, source, *flags):
        path.with_suffix(".cpp").write_text(source)
        return self.link(path, path.with_suffix(".cpp"), *flags)

    def archive(self, path, *objects):
        self.run("x86_64-conda-linux-gnu-ar", "rcsD", path, *objects)
        return path


@pytest.fixture(scope="session")
def cuda12():
    """Compresses with LZ4, and still knows sm_50."""
    return Tools("cuda-version=12.6", *CUDA_TOOLS, "gxx_impl_linux-64=12", "sysroot_linux-64=2.28")


@pytest.fixture(scope="session")
def cuda13():
    """Compresses with zstd, and writes the newer cubin format."""
    return Tools("cuda-version=13.0", *CUDA_TOOLS, "gxx_impl_linux-64=14", "sysroot_linux-64=2.34")


@pytest.fixture(scope="session")
def rpm_tools():
    return Tools("rpm-tools")


@pytest.fixture
def make_deb(tmp_path):
    """Build a deb from {path: bytes, or a (tar type, link target) pair}."""

    def tar(files, compression, mtime):
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
            for name, content in files.items():
                info = tarfile.TarInfo(name)
                info.mtime = mtime
                if isinstance(content, bytes):
                    info.size = len(content)
                    archive.addfile(info, io.BytesIO(content))
                else:
                    info.type, info.linkname = content
                    archive.addfile(info)
        return buffer.getvalue()

    def make(files, name="demo.deb", compression="xz", mtime=0, control="Package: demo\n") -> Path:
        parts = {
            "debian-binary": b"2.0\n",
            "control.tar": tar({"./control": control.encode()}, "", 0),
            f"data.tar.{compression}": files if isinstance(files, bytes) else tar(files, compression, mtime),
        }
        members = (
            f"{key:<48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2) for key, data in parts.items()
        )
        (tmp_path / name).write_bytes(b"!<arch>\n" + b"".join(members))
        return tmp_path / name

    return make
