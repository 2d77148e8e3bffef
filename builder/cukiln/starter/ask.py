"""Complete a draft by running the project's build system, without compiling anything.

An answer may add an option or a dependency, which lets the next run get further. So it runs until nothing changes.
"""

import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cukiln.backends.workspace import KitFailure
from cukiln.common.text import clip
from cukiln.errors import CukilnError, InputError, MachineError, public_text
from cukiln.kit.arch import Arch
from cukiln.kit.downloads import NOTE, entry_line
from cukiln.kit.probe import Answer
from cukiln.starter import arch_variable, switches
from cukiln.starter.draft import Draft, releases_for
from cukiln.starter.names import (
    extra_dependencies,
    known_names,
    named_as_missing,
    owners,
    providers_for,
    releases_of_distros,
)
from cukiln.starter.probe import Prober

MAX_ROUNDS = 16
_SYSTEMS = {"cmake": "CMake", "make": "make", "meson": "Meson", "python": "CMake"}
_TOOLS = {"autoconf", "automake", "gnu-libtool"}  # the build system cannot run without these


def asked_draft(guessed: Draft, file: Path, say: Callable[[str], None]) -> Draft:
    """Return the draft as the build system corrects it. If that cannot run, return the guesses, with a note."""
    draft, system = deepcopy(guessed), _SYSTEMS[guessed.recipe]
    tools = {*_TOOLS, "git"} if guessed.makes_wheels else _TOOLS  # setup.py may take its version from git
    draft.dependencies, draft.settings, draft.doubts = guessed.dependencies & tools, {}, []
    say(f"Running {system} in the sandbox, to see what the project needs")
    with ExitStack() as stack:
        inquiry = _Inquiry(draft, file, Prober(stack), say)
        try:
            answer = inquiry.settle()
            if not answer.error:
                inquiry.pass_archs(answer)
        except (CukilnError, KitFailure) as failure:
            reason = _brief((failure.error if isinstance(failure, KitFailure) else failure).message.partition("\n")[0])
            if not inquiry.prober.answers:
                guessed.notes.append(
                    f"{system} could not be run, so the options and dependencies are guesses: {reason}"
                )
                return guessed
            draft.notes.append(f"{system} could not be run again, so the matrix may be incomplete: {reason}")
            return draft
    if answer.error:
        draft.dependencies |= guessed.dependencies
        draft.notes.append(f"{system} fails with this matrix, and so will the build: {_brief(answer.error)}")
    elif not draft.makes_wheels:  # its own back end says what a wheel holds, and its version
        _list_files(draft, answer)
        _describe(draft, answer)
    return draft


def _brief(text: str) -> str:
    return clip(" ".join(text.split()), 400).replace("\N{HORIZONTAL ELLIPSIS}", " ... ")


def _with_two_archs(draft: Draft) -> Draft:
    """Add a second arch if there is only one, to show whether the project takes a list of them."""
    cuda, archs = draft.axes()
    another = "89" if Arch.of(archs[0]).capability != 89 else "90"
    return replace(draft, cuda=cuda[:1], archs=archs if len(archs) > 1 else [*archs, another])


class _Inquiry(NamedTuple):
    """Runs the build system on one draft. Each step that changes the draft returns a line for the user."""

    draft: Draft
    file: Path
    prober: Prober
    say: Callable[[str], None]

    def _ask(self, draft: Draft) -> Answer:
        return self.prober.ask(_with_two_archs(draft).matrix(self.file))

    def settle(self) -> Answer:
        """Run the build system until it asks for nothing new, and return its last answer."""
        answer = self._ask(self.draft)
        for _ in range(MAX_ROUNDS):
            # Set options first, because a feature that they turn off needs no dependencies.
            change = self._set_switches(answer) or self._add_dependencies(answer) or self._add_sources(answer)
            change = change or self._add_provider(answer)
            if not change:
                break
            self.say(f"  {change}")
            answer = self._ask(self.draft)
        if answer.lacks_openmp and not self.draft.makes_wheels:
            self.draft.options["link_libraries"] = ["gomp"]
        return answer

    def _set_switches(self, answer: Answer) -> str:
        wanted = switches.changes(answer, for_wheel=self.draft.makes_wheels)
        new = {name: value for name, value in wanted.items() if name not in self.draft.settings}
        self.draft.settings |= new
        return " ".join(f"{name}={value}" for name, value in new.items())

    def _add_dependencies(self, answer: Answer) -> str:
        # The error of a failed download mentions git and the download's name, which are not missing dependencies.
        in_error = [] if any("into" not in one for one in answer.downloads) else named_as_missing(answer.error)
        used = [*answer.needs, *owners(answer.headers), *in_error]
        if not (new := set(known_names(used, str(self.draft.package["name"]))) - self.draft.dependencies):
            return ""
        self.draft.dependencies |= new
        return f"adding {', '.join(sorted(new))}{self._fit_release()}"

    def _add_provider(self, answer: Answer) -> str:
        """Add the package that the build system's error asks for, if conda-forge can install it."""
        draft, providers = deepcopy(self.draft), providers_for(" ".join(answer.error.split()))
        for entry in (*releases_of_distros(sorted(draft.dependencies), answer.error), *extra_dependencies(providers)):
            draft.extra_dependencies += [entry] * (entry not in draft.extra_dependencies)
        draft.dependencies |= {provider.known for provider in providers if provider.known}
        extra = draft.extra_dependencies[len(self.draft.extra_dependencies) :]
        if draft == self.draft:
            return ""
        try:
            self.prober.toolchain(draft.matrix(self.file))
        except MachineError:
            return ""
        added = [*sorted(draft.dependencies - self.draft.dependencies), *(entry["conda"] for entry in extra)]
        self.draft.dependencies, self.draft.extra_dependencies = draft.dependencies, draft.extra_dependencies
        return f"adding {', '.join(added)}"

    def _fit_release(self) -> str:
        """Switch to a CUDA release for which conda-forge has all the dependencies, unless the user chose one."""
        usual, archs = self.draft.axes()
        for release in [] if self.draft.cuda else releases_for(archs)[:3]:
            with suppress(MachineError, InputError):
                self.prober.toolchain(replace(self.draft, cuda=[release]).matrix(self.file))
                if [release] == usual:
                    return ""
                self.draft.cuda = [release]
                return f", with CUDA {release}: conda-forge does not have them all for {usual[0]}"
        return ""

    def _add_sources(self, answer: Answer) -> str:
        """Add what the project downloads. cukiln fetches it outside the sandbox, so only https URLs are taken."""
        added = []
        for download in answer.downloads:
            entry = {key: public_text(value) for key, value in download.items() if key != NOTE}
            address = entry.get("git") or entry.get("url") or entry.get("download", "")
            note = f"complete this entry for a download, and add it to package.sources: {entry_line(entry)}"
            if entry in self.draft.sources or note in self.draft.notes:
                continue
            if address.startswith("https://") and _loads(
                replace(self.draft, sources=[*self.draft.sources, entry]), self.file
            ):
                self.draft.sources.append(entry)
                added.append(address)
            else:
                self.draft.notes.append(note)
        return f"adding {', '.join(added)}" if added else ""

    def pass_archs(self, answer: Answer) -> None:
        """Find the variable that sets the archs, by trying each until the compile commands name the matrix's."""
        draft, is_cmake = self.draft, _SYSTEMS[self.draft.recipe] == "CMake"
        wanted = sorted({Arch.of(arch).capability for arch in _with_two_archs(draft).archs})
        if not answer.compiles_cuda or answer.archs == wanted:
            return
        # The other recipes replace the project's arch flags by default, so look for a variable only if the project has
        # such flags.
        variables = answer.arch_variables if is_cmake or answer.names_archs else {}
        for name, spelling in arch_variable.candidates(variables, ";" if is_cmake else " "):
            tried = self._ask(replace(draft, settings=draft.settings | {name: spelling}))
            if not tried.error and tried.archs == (wanted[:1] if "lowest" in spelling else wanted):
                self.say(f"  {name}={spelling}")
                draft.settings[name] = spelling
                if "lowest" not in spelling:
                    return
                break
        if is_cmake:
            self.say("  setting replace_archs: the project has no variable for a list of archs")
            draft.options["replace_archs"] = "true"


def _loads(draft: Draft, file: Path) -> bool:
    with suppress(InputError):
        return bool(draft.matrix(file))
    return False


def _list_files(draft: Draft, answer: Answer) -> None:
    """Tell the project where to install or, if it installs nothing, name its files."""
    draft.settings |= dict.fromkeys(answer.prefixes, "$(PREFIX)")
    if answer.installs:
        return
    if not answer.install:
        draft.notes.append("the project installs none of its files; list them under package.install")
        return
    draft.package |= {"install": answer.install, "targets": answer.goals}
    more = ", and add its public headers under `include`" * (answer.install.keys() == {"lib"})
    draft.notes.append(f"the project installs nothing itself; see that package.install lists the right files{more}")


def _describe(draft: Draft, answer: Answer) -> None:
    """Take the version from the answer, and note optional dependencies and a build without CUDA."""
    in_names = (re.search(r"\.so\.(\d+\.\d+\.[\d.]+)$", name) for name in answer.libraries)
    draft.set_version(answer.version, str(draft.package["version"] or ""), *(found[1] for found in in_names if found))
    if optional := set(known_names(answer.optional, str(draft.package["name"]))) - draft.dependencies - {"git"}:
        draft.notes.append(f"the project can also use {', '.join(sorted(optional))}; add to dependencies what you want")
    if not answer.compiles_cuda and not any(re.search(r"(?i)cuda|^(cu|nv)", name) for name in answer.needs):
        draft.notes.append("with these options, the project neither compiles CUDA code nor links a CUDA library")
