import copy

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from cukiln.errors import InputError
from cukiln.matrix.edit import MatrixText, dump

TEXT = """# Zoë's 📦
package:   # what
    name: gemm
    Version: '1.9'  # upstream's
    source: {git: ./x,   tag: v1.9}
    patches:
    # the first
    - a.patch  # why

    description: |
      Two
      lines.

cuda: [12.10]
options: &usual
  cmake: {A: ON}
overrides:
  - {cuda: 13, options: *usual}
  - cuda: 12
    options:
      <<: *usual
wheels:
# the end"""


@pytest.mark.parametrize(
    ("action", "keys", "value", "old", "new"),
    [
        ("set", "package.version", "1.10", "'1.9'", "'1.10'"),
        ("set", "package.version", "1.9", "", ""),
        ("set", "package.source.tag", "v2", "v1.9}", "v2}"),
        ("set", "package.source.commit", "ab", "v1.9}", "v1.9, commit: ab}"),
        ("set", "package.release", "2", "lines.\n", "lines.\n    release: 2\n"),
        ("set", "options.env.X", "a: #b", "{A: ON}\n", "{A: ON}\n  env:\n    X: 'a: #b'\n"),
        ("set", "overrides.0.options.cmake.B", "", "options: *usual}", 'options: {cmake: {A: ON, B: ""}}}'),
        (
            "set",
            "overrides.1.options.cmake.B",
            1,
            "<<: *usual\n",
            "<<: *usual\n      cmake:\n        A: ON\n        B: 1\n",
        ),
        ("append", "package.patches", "b.patch", "# why\n", "# why\n    - b.patch\n"),
        ("append", "cuda", "13.0", "[12.10]", "[12.10, 13.0]"),
        ("append", "overrides.0.cuda", "14", "cuda: 13,", "cuda: [13, 14],"),
        ("append", "wheels.build_requires", "numpy", "wheels:\n", "wheels: {build_requires: [numpy]}\n"),
        ("append", "exclude", {"cuda": "12"}, "wheels:\n", "wheels:\nexclude:\n  - {cuda: 12}\n"),
    ],
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_an_edit_changes_nothing_else(tmp_path, action, keys, value, old, new, encoding, newline):
    (path := tmp_path / "real.yaml").write_text(TEXT, encoding, newline=newline)
    path.chmod(0o640)
    (link := tmp_path / "matrix.yaml").symlink_to(path)
    editor = MatrixText.read(link)
    getattr(editor, action)([int(key) if key.isdigit() else key for key in keys.split(".")], value)
    editor.save(link)
    assert path.read_bytes() == TEXT.replace(old, new, 1).replace("\n", newline).encode(encoding)
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o640)


def test_one_mapping_becomes_a_list_with_its_comments():
    editor = MatrixText("changelog:\n  version: 1  # first\n  date: d\n")
    editor.append(["changelog"], {"version": "2"}, first=True)
    assert editor.text == "changelog:\n  - {version: 2}\n  - version: 1  # first\n    date: d\n"


def test_json_stays_json():
    editor = MatrixText('{"a": {"b": "1"}, "c": []}')
    editor.set(["a", "d"], "2")
    editor.append(["c"], "x")
    assert editor.text == '{"a": {"b": "1", "d": "2"}, "c": ["x"]}'


def test_a_key_cannot_go_into_a_list():
    with pytest.raises(InputError, match="by hand"):
        MatrixText("requires: [a]").set(["requires", "deb"], "b")


WORDS = st.text("ab1 -:#,[{&*'\"\n\t~é📦\u2028", max_size=4) | st.sampled_from(["null", "1.10", "ON"])
NAMES = st.sampled_from("abc")
VALUES = st.recursive(WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner), max_leaves=8)


def loaded(text):
    return yaml.load(text, yaml.CBaseLoader)


@given(st.dictionaries(NAMES, VALUES, min_size=1), st.sampled_from([True, False, None]), VALUES, st.data())
def test_any_edit_of_any_layout_gives_the_data_that_was_meant(document, flow, value, data):
    assert loaded(dump(document)) == document
    editor = MatrixText(yaml.safe_dump(document, default_flow_style=flow, allow_unicode=True, width=20))
    inner = expected = copy.deepcopy(document)
    keys = []
    while True:
        keys.append(key := data.draw(NAMES if isinstance(inner, dict) else st.integers(0, len(inner) - 1)))
        here = inner.get(key) if isinstance(inner, dict) else inner[key]
        if not (here and isinstance(here, dict | list) and data.draw(st.booleans())):
            break
        inner = here
    if isinstance(here, list):
        editor.append(keys, value, first=(first := data.draw(st.booleans())))
        here.insert(0 if first else len(here), value)
    else:
        editor.set(keys, value)
        inner[key] = value
    assert loaded(editor.text) == expected
