from cukiln.kit.recipes.target_paths import move_to_target


def test_what_is_installed_beside_a_dependency_moves_to_the_distros_place(tmp_path):
    for name in ("lib/x/plugins/a.so", "share/x/a.txt", "lib/python3.12/site-packages/a.py"):
        (tmp_path / "opt/own" / name).parent.mkdir(parents=True)
        (tmp_path / "opt/own" / name).touch()
    move_to_target(tmp_path, {"/opt/own/lib": "/usr/lib64", "/opt/own": "/usr"})
    files = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("a.*")}
    assert files == {"usr/lib64/x/plugins/a.so", "usr/share/x/a.txt", "opt/own/lib/python3.12/site-packages/a.py"}
    assert not (tmp_path / "opt/own/share").exists()
