from types import SimpleNamespace

from cukiln.kit.recipes.cmake.listed import not_listed


def test_a_library_that_the_matrix_lists_as_shared_is_no_static_helper(tmp_path):
    (tmp_path / "build.ninja").write_text("build core: phony src/libfast.so\nbuild util: phony libutil.so\n")
    description = SimpleNamespace(options={"install": {"lib": ["src/libfast.so*", "libk.so", "libutil.*a"]}})
    assert not_listed(["core", "k", "util"], description, tmp_path) == ["util"]
