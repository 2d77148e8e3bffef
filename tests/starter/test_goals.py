"""The targets and files that init picks for a Makefile with no install rule. The real make is asked."""

import subprocess
from pathlib import Path

import pytest

from cukiln.kit.probe import goals
from cukiln.kit.probe.commands import parse
from cukiln.kit.probe.files import install_rule

RULES = """
dirs:
\tmkdir -p o
tables:
\tgcc gen.c -o gen && ./gen
libx.so.1:
\tnvcc -shared -Ipublic x.cu -o $@
libx.so: libx.so.1
\tln -s $< $@
demo: libx.so.1
\tnvcc demo.cu -lx -o $@
check: demo
\t./demo
both:
\t$(MAKE) libx.so.1 demo
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*words):
    return subprocess.run(["make", "-n", *words], capture_output=True, text=True, check=False).stdout


def dry_run(names):
    return list(parse(make(*names), Path.cwd())), True


@pytest.mark.parametrize(
    ("steps", "kept"),
    [
        ("dirs tables libx.so demo check", "dirs tables libx.so"),
        ("dirs check", "dirs libx.so.1"),
        ("dirs both", "dirs both"),
    ],
)
def test_the_targets_keep_the_steps_that_a_library_needs(steps, kept):
    Path("Makefile").write_text(f"all: {steps}{RULES}")
    database = make("-pqr", ".none")
    assert goals.without_programs(goals.default_goal(database), database, dry_run) == kept.split()


def test_a_library_is_found_beside_the_default_goal():
    Path("Makefile").write_text(f"help:{RULES}")
    assert goals.library_goals(make("-pqr", ".none")) == ["libx.so", "libx.so.1"]


def test_a_header_comes_with_those_that_it_includes():
    Path("Makefile").write_text(RULES)
    Path("public/detail").mkdir(parents=True)
    for name, text in {"X.h": '#include "detail/a.h"', "detail/a.h": '#include "b.h"', "b.h": "", "c.h": ""}.items():
        Path("public", name).write_text(text)
    rule = install_rule(dry_run(["demo"])[0], Path.cwd())
    assert rule == {"lib": ["libx.so*"], "include": ["public/X.h", "public/b.h", "public/detail"]}
    Path("public/X.h").unlink()
    Path("demo.cu").write_text('#include "c.h"\nint main() {}')
    assert install_rule(dry_run(["demo"])[0], Path.cwd())["include"] == ["public/c.h"]
    assert install_rule(dry_run(["tables"])[0], Path.cwd()) == {"bin": ["gen"]}


def test_an_empty_argument_does_not_end_a_command():
    (command,) = parse('nvcc -c -Xcompiler "" -o a.o a.cu && echo done', Path("/src"))
    assert command.is_cuda
    assert command.output == Path("/src/a.o")
