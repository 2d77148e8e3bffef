"""Read from an error what the build looked for and did not find."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cukiln.matrix.providers import Sort

_FILE = r"([\w./+-]+)"
_QUOTE = "['\"`‘’]"  # noqa: RUF001
# Each expression has one group, for the name. The first that fits counts.
_PHRASES: tuple[tuple["Sort", str], ...] = (
    ("header", rf"(?:fatal error ?|[\d)]: error ?): {_FILE}: No such file"),
    ("header", rf"error ?: '{_FILE}' file not found"),
    ("header", rf"(?:annot open (?:source|include) file:?|C1083: [^:]+:) ?['\"“]{_FILE}"),
    ("header", r"configure: error: .*?([\w/+-]+\.h)\b"),
    ("header", r"^checking (?:for )?([\w/+-]+\.h)(?: usability| presence)?\.\.\. no$"),
    ("library", r"^checking for \w+ in -l([\w.+-]+)\.\.\. no$"),
    ("library", r"(?:cannot find|unable to find library|library not found for) -l([\w.+-]*[\w+])"),
    ("library", r"ld: library '([\w.+-]+)' not found"),
    ("library", r"ERROR: C(?:\+\+)? (?:shared or static )?library '([\w.+-]+)' not found"),
    ("library", r"\bCUDA_([a-zA-Z]+)_LIBRARY(?: \(ADVANCED\)|-NOTFOUND)"),
    ("cmake", r"Could NOT find (\w[\w+-]*)"),
    ("cmake", r'(?:configuration file provided by|configuration file for package) "([\w.+-]+)"'),
    ("cmake", r'(?:links to(?: target)?:?|contains:)\s+"?(CUDA::\w+)'),
    ("pkgconfig", r"No package '([\w.+-]+)' found"),
    ("pkgconfig", r"Package '?([\w.+-]+)(?:', required by '[^']*', not found|'? (?:was )?not found)"),
    ("pkgconfig", r"required packages were not found:\s+- ([\w.+-]*\w)"),
    ("pkgconfig", r"Package requirements \(([\w.+-]+)[^)]*\) were not met"),
    ("pkgconfig", r"ERROR: Dependency (?:lookup for )?['\"]?([\w.+-]+)"),
    ("pkgconfig", r"The system library `([\w.+-]+)` required by crate"),
    ("program", r"ERROR: Program '([\w.+-]+)"),
    ("program", r"command not found: ([\w.+-]+)$"),
    ("program", r"([\w.+-]+): (?:[cC]ommand )?not found$"),
    ("program", rf"(?:make(?:\[\d+\])?|env): {_QUOTE}?([\w.+-]+){_QUOTE}?: No such file or directory"),
    ("program", r"'([\w.+-]+)' (?:is not recognized as|不是内部)"),
    ("program", r"([\w+-]+) executable not found"),
    ("program", r"Could not find ([\w+-]+-config)\b"),
    ("program", r"FileNotFoundError: .*No such file or directory: '(git|cmake|ninja|make|patchelf|swig|perl)'"),
)


def missing_thing(text: str) -> "tuple[Sort, str] | None":
    """Return the sort of thing and its name, such as ("library", "cublas").

    CMake spreads some messages over several lines, which may be given joined by spaces.
    """
    return next(((sort, found[1]) for sort, phrase in _PHRASES if (found := re.search(phrase, text))), None)
