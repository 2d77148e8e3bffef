"""Dealing units to parts, and the files that carry their results."""

import os
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cukiln.backends.local.dealing import Call, Dealer
from cukiln.backends.local.part_files import Head, unpack_parts, used_since, write_part
from cukiln.kit.engine.parts.costs import reach_of
from cukiln.kit.engine.store import Store

KEY, OTHER = "a" * 64, "b" * 64
CELL = ("cell", "its pins")


def calls_of(costs, can_split=True):
    return [
        Call("", can_split, [(f"{file} {arch}", one) for arch, one in enumerate(row)]) for file, row in enumerate(costs)
    ]


@given(st.lists(st.lists(st.integers(1, 100), min_size=1, max_size=6), max_size=40), st.integers(1, 9), st.randoms())
def test_every_unit_has_one_part_in_whatever_order_it_was_found(costs, parts, random):
    calls, dealer = calls_of(costs), Dealer(parts)
    shares = dealer.deal("toolchain", calls)
    assert sorted(name for share in shares for name in share) == sorted(name for one in calls for name, _ in one.units)
    assert Dealer(parts).deal("toolchain", random.sample(calls, len(calls))) == shares
    largest_lot = max([sum(map(sum, costs)) / parts / 8, *map(max, costs)])
    assert max(dealer.loads) - min(dealer.loads) <= largest_lot


def test_shares_are_even_in_cost_and_not_in_count():
    assert sorted(map(len, Dealer(2).deal("", calls_of([[30], *[[1]] * 30])))) == [1, 30]


def test_only_a_large_files_archs_go_apart():
    def parts_of(file, shares):
        return sum(any(name.startswith(f"{file} ") for name in share) for share in shares)

    costs = [[50] * 4, *[[1] * 4] * 50]
    shares = Dealer(4).deal("", calls_of(costs))
    assert [parts_of(file, shares) for file in range(51)] == [4] + [1] * 50
    assert parts_of(0, Dealer(4).deal("", calls_of(costs, can_split=False))) == 1


def test_a_unit_that_two_cells_share_stays_with_its_part():
    dealer = Dealer(3)
    first = dealer.deal("one", calls_of([[9, 9], [5, 5], [2, 2]]))
    second = dealer.deal("one", calls_of([[9, 9, 9], [5, 5, 5], [2, 2, 2]]))
    assert all(earlier <= later for earlier, later in zip(first, second, strict=True))
    assert sum(dealer.loads) == 48


def test_a_source_costs_what_its_headers_cost(tmp_path):
    texts = {"heavy.cuh": "__global__" + " " * 100_000, "table.h": " " * 100_000, "none.h": ""}
    texts |= {"torch.h": "#include <torch/extension.h>\n#include <torch.h>"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
        (tmp_path / f"{name}.cu").write_text(f'  # include "{name}"\n')
    seconds = {name: reach_of(str(tmp_path / f"{name}.cu"), [str(tmp_path)]).device_seconds() for name in texts}
    assert sorted(seconds, key=seconds.get) == ["none.h", "table.h", "heavy.cuh", "torch.h"]


@pytest.fixture
def part(tmp_path):
    store = Store(tmp_path / "store")
    for key in (KEY, OTHER):
        store.put(key, key.encode())
    (file := tmp_path / "parts/deep/one.cukiln-part").parent.mkdir(parents=True)
    write_part(file, Head(1, 1, dict([CELL])), [store.path(KEY), store.path(OTHER), store.path("c" * 64)], [])
    return file


def unpacked(tmp_path, name="into", cell=CELL):
    unpack_parts(tmp_path / "parts", {cell}, tmp_path / name)
    return [Store(tmp_path / name / "actions").get(key) for key in (KEY, OTHER)]


def test_a_part_is_found_at_any_depth(part, tmp_path, caplog):
    assert (unpacked(tmp_path), caplog.text) == ([KEY.encode(), OTHER.encode()], "")


def test_a_part_from_another_lock_is_not_used(part, tmp_path, caplog):
    assert unpacked(tmp_path, cell=("cell", "other pins")) == [None, None]
    assert "another lock" in caplog.text


def test_no_damage_gives_a_wrong_entry_or_an_error(part, tmp_path):
    whole, found = part.read_bytes(), set()
    for at in range(0, len(whole), 3):
        part.write_bytes(whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :])
        found.add(tuple(unpacked(tmp_path, str(at))))
    assert found == {(one, other) for one in (KEY.encode(), None) for other in (OTHER.encode(), None)}


def test_only_entries_are_unpacked(part, tmp_path):
    with zipfile.ZipFile(part, "a") as archive:
        archive.writestr("actions/../../stray", "")
    assert all(unpacked(tmp_path)) and not list(tmp_path.rglob("stray"))


def test_a_directory_without_parts_only_gets_a_warning(tmp_path, caplog):
    assert (unpacked(tmp_path), "has no part for these cells" in caplog.text) == ([None, None], True)


def test_a_part_takes_the_entries_that_its_run_used_and_no_link(tmp_path):
    store = Store(tmp_path / "store")
    for key in (KEY, OTHER):
        store.put(key, b"")
        os.utime(store.path(key), (1, 1))
    store.get(KEY)
    store.path(KEY).with_name("c" * 64).symlink_to(store.path(KEY))
    (store.directory / "dd").symlink_to(store.path(KEY).parent)
    assert list(used_since(store.directory, 2)) == [store.path(KEY)]


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("--part 0/2", "is not I/N"),
        ("--part 3/2", "is not I/N"),
        ("--part 1/2 --parts p", "cannot be combined with --parts"),
        ("--part 1/2 --backend mock", "needs the local back end"),
    ],
)
def test_refusals(cukiln, write_matrix, tmp_path, words, says):
    done = cukiln("build", "-f", write_matrix(), "--out", tmp_path / "out", *words.split())
    assert (done.exit_code, says in done.output, (tmp_path / "out").exists()) == (2, True, False)
