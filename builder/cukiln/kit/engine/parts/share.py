"""Around a part's build: start the survey, tell cukiln what it found, and compile the share that cukiln deals."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ...compiler import toolkit
from ...pool import as_finished
from ...process import Outcome, Processes
from ..client import Client
from ..paths import Paths
from . import NOTES, ORDERS, SHARE, Surveyed, costs, placeholders
from .survey import UNITS, Note, digest_of, read_notes
from .units import Unit

_PLANNED_HOST = 0.4  # what the host's stages of a planned call cost, where one arch's cost 1


@contextmanager
def surveying(env: dict[str, str], calls: int) -> Iterator[None]:
    """Run the block as a survey, with `env` changed for that. Then compile the share, and end the whole build."""
    root = Path(env["KIT_SOURCE"])
    NOTES.mkdir()
    _keep_going(env, root)
    try:
        yield
    except Surveyed:
        pass
    except (Exception, SystemExit) as error:  # a later step may well fail on placeholders
        if not any(read_notes()):
            raise
        print(f"The survey has ended: {error}", file=sys.stderr)
    notes = dict(read_notes())
    priced, repeats = {}, Counter[str]()
    for identity, note in sorted(notes.items(), key=lambda pair: (pair[1].cwd, pair[1].output, pair[1].argv)):
        priced[identity] = _priced(note, Paths(str(root)), repeats)
    client = Client(env["KIT_ENGINE"])
    listed = [[note.digest, note.can_split, list(priced[one].values())] for one, note in notes.items() if note.units]
    client.tell("surveyed", listed, sorted(_needed_at_once(notes)))
    mine = set(json.loads((ORDERS / SHARE).read_bytes()))
    share = [
        (notes[identity], {unit: seconds for unit, (name, seconds) in units.items() if name in mine})
        for identity, units in priced.items()
    ]
    _compile([entry for entry in share if entry[1]], root / toolkit.LAUNCHER, calls, client)
    sys.exit("This is a part, so the build is stopped here, before it packages anything.")


def _keep_going(env: dict[str, str], root: Path) -> None:
    """A step that fails on a placeholder must not hide the compiles that do not depend on it."""
    env["GNUMAKEFLAGS"] = f"{env.get('GNUMAKEFLAGS', '')} --keep-going"
    if ninja := shutil.which("ninja"):
        toolkit.write_script(root / toolkit.LAUNCHERS / "ninja", f'#!/bin/sh\nexec {shlex.quote(ninja)} -k0 "$@"\n')
    for language in ("C", "CXX"):  # CMake links by the compiler's whole path
        env[f"CMAKE_{language}_LINKER_LAUNCHER"] = str(root / toolkit.LAUNCHER)


def _priced(note: Note, paths: Paths, repeats: Counter[str]) -> dict[Unit, tuple[str, float]]:
    """Each unit's name and CPU seconds. The name is the same in every cell that shares the unit's compile.

    So it does not hold the output's path. A source that is compiled several times is counted in `repeats`.
    """
    planned = float(note.env.get("KIT_ESTIMATE", "0").split()[0])
    weights = sum(bool(unit.arch) + _PLANNED_HOST * unit.has_host for unit in note.units)
    priced = {}
    for unit in note.units:
        source = os.path.normpath(Path(note.cwd, unit.source))
        if planned:
            seconds = planned * (bool(unit.arch) + _PLANNED_HOST * unit.has_host) / weights
        elif unit.arch:
            reach = costs.reach_of(source, note.directories)
            seconds = reach.device_seconds() + unit.has_host * reach.host_seconds()
        else:
            seconds = costs.reach_of(source, note.directories).plain_seconds(note.languages.get(unit.source, "c++"))
        name = f"{paths.portable(source)} {unit.arch}"
        repeats[name] += 1
        priced[unit] = f"{name} {repeats[name]}", round(seconds, 2)
    return priced


def _needed_at_once(notes: dict[str, Note]) -> set[str]:
    """The digests of the sources for which a placeholder would not do.

    They went into a program that the build has run, or they are gone again, as the source of a check is.
    """
    ran = list(placeholders.ids_in(placeholders.RAN.read_bytes())) if placeholders.RAN.exists() else []
    for identity in ran:  # it grows
        ran += sorted(set(notes[identity].linked if identity in notes else ()) - set(ran))
    return {
        note.digest
        for identity, note in notes.items()
        if note.digest
        and (identity in ran or note.digest != digest_of([Path(note.cwd, one) for one in note.languages]))
    }


def _compile(share: list[tuple[Note, dict[Unit, float]]], launcher: Path, calls: int, client: Client) -> None:
    """Run the calls again, the longest first. One that fails is left to the last step, which will report it."""
    processes = Processes()

    def run(entry: tuple[Note, dict[Unit, float]]) -> Outcome:
        note, units = entry
        memory = note.env.get("KIT_ESTIMATE", "0 0").split()[1]
        env = {**note.env, UNITS: json.dumps(list(units)), "KIT_ESTIMATE": f"{sum(units.values())} {memory}"}
        for directory in (Path(note.cwd), Path(note.cwd, note.output).parent):  # the build may have tidied up
            directory.mkdir(parents=True, exist_ok=True)
        return processes.run([launcher, *note.argv], cwd=note.cwd, env=env)

    share.sort(key=lambda entry: -sum(entry[1].values()))
    client.tell("expect", len(share), sum(seconds for _, units in share for seconds in units.values()))
    with closing(as_finished(run, share, calls, processes.stop)) as outcomes:
        for number, ((_, units), outcome) in enumerate(outcomes, 1):
            label = ", ".join(f"{unit.arch or 'CXX'} {unit.source}" for unit in units)
            print(f"[{number}/{len(share)}] {label}\n{outcome.output}", end="", file=sys.stderr, flush=True)
            if outcome.code:
                client.tell("left", label)
    client.tell("compiled")
