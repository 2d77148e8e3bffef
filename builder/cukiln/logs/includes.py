"""Find the header that a source forgot to include, from a compiler's error about an unknown name.

Standard headers include fewer of each other with each release of GCC and Thrust, so old code often fails this way.
"""

import re
from typing import NamedTuple

# Names in the namespace std. Those that came with C++17 or later are left out: the standard is the likelier fault.
_STD = {
    "algorithm": "sort stable_sort find find_if min max min_element max_element minmax_element copy copy_n copy_if "
    "fill fill_n transform remove_if reverse count count_if any_of all_of none_of for_each shuffle generate unique "
    "equal lower_bound upper_bound nth_element replace",
    "cmath": "sqrt pow exp log log2 sin cos tan atan2 floor ceil round fabs isnan isinf isfinite",
    "cstddef": "size_t ptrdiff_t nullptr_t",
    "cstdio": "printf fprintf snprintf",
    "cstdlib": "malloc free exit abort getenv atoi rand",
    "cstring": "memcpy memset memcmp memmove strlen strcmp strncmp strcpy strerror",
    "fstream": "ifstream ofstream",
    "functional": "function bind",
    "iomanip": "setw setprecision setfill",
    "iostream": "cout cerr cin",
    "iterator": "back_inserter",
    "limits": "numeric_limits",
    "memory": "unique_ptr shared_ptr weak_ptr make_shared",
    "mutex": "mutex lock_guard unique_lock call_once once_flag",
    "numeric": "accumulate iota inner_product partial_sum",
    "random": "mt19937 random_device uniform_int_distribution uniform_real_distribution normal_distribution",
    "sstream": "stringstream istringstream ostringstream",
    "stdexcept": "runtime_error invalid_argument out_of_range logic_error length_error overflow_error",
    "string": "string to_string stoi",
    "thread": "thread this_thread",
    "utility": "exchange",
} | {
    name: name
    for name in (
        *("array", "atomic", "bitset", "chrono", "complex", "condition_variable", "deque", "future", "list", "map"),
        *("queue", "regex", "set", "stack", "tuple", "unordered_map", "unordered_set", "vector"),
    )
}
_INTEGERS = " ".join(f"{sign}int{size}_t" for sign in ("", "u") for size in (8, 16, 32, 64, "ptr", "max"))
# Names of the C library, which are used without a namespace.
_GLOBAL = {
    "cassert": "assert",
    "cfloat": "FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX DBL_MIN DBL_EPSILON",
    "climits": "INT_MAX INT_MIN UINT_MAX LONG_MAX ULONG_MAX CHAR_BIT",
    "cstdint": f"{_INTEGERS} UINT32_MAX UINT64_MAX INT32_MAX INT64_MAX SIZE_MAX",
    "cstdio": "printf fprintf sprintf snprintf stderr stdout fopen",
    "cstdlib": "malloc calloc exit getenv atoi EXIT_FAILURE",
    "cstring": "memcpy memset memcmp memmove strlen strcmp strncmp strcpy strncpy strcat strchr strstr strtok strerror",
}
_THRUST = {
    "thrust/execution_policy.h": "device host seq",
    "thrust/extrema.h": "min_element max_element minmax_element",
    "thrust/binary_search.h": "lower_bound upper_bound binary_search",
    "thrust/scan.h": "inclusive_scan exclusive_scan inclusive_scan_by_key exclusive_scan_by_key",
    "thrust/sort.h": "sort stable_sort sort_by_key stable_sort_by_key",
    "thrust/reduce.h": "reduce reduce_by_key",
    "thrust/remove.h": "remove remove_if remove_copy_if",
    "thrust/unique.h": "unique unique_by_key unique_copy",
    "thrust/count.h": "count count_if",
    "thrust/copy.h": "copy copy_if",
    "thrust/tuple.h": "tuple make_tuple get",
    "thrust/pair.h": "pair make_pair",
    "thrust/device_ptr.h": "device_ptr device_pointer_cast",
    **{
        f"thrust/iterator/{kind}_iterator.h": f"{kind}_iterator make_{kind}_iterator"
        for kind in ("constant", "counting", "discard", "permutation", "transform", "zip")
    },
    **{
        f"thrust/{name}.h": name
        for name in (
            *("adjacent_difference", "complex", "device_vector", "distance", "fill", "find", "for_each", "gather"),
            *("host_vector", "inner_product", "partition", "replace", "reverse", "scatter", "sequence", "transform"),
            "transform_reduce",
        )
    },
}
_HEADERS = {
    (space, name): header
    for space, table in (("std", _STD | {"cstdint": _INTEGERS}), ("", _GLOBAL), ("thrust", _THRUST))
    for header, names in table.items()
    for name in names.split()
}
# How GCC, Clang, nvcc and MSVC say that a name is unknown. Every kind of quote has become '.
_UNKNOWN = (
    r"'(?P<name>\w+)':? (?:is not a member of|in namespace) '(?P<space>\w+)'",
    r"'(?P<space>\w+)::(?P<name>\w+)' has not been declared",
    r"no (?:member|type|template) named '(?P<name>\w+)' in namespace '(?P<space>\w+)'",
    r"namespace '(?P<space>\w+)' has no member '(?P<name>\w+)'",
    r"'(?P<name>\w+)' (?:was not declared|undeclared|does not name a type|has not been declared)",
    r"(?:undeclared identifier|unknown type name|C2065:|C3861:) '(?P<name>\w+)'",
    r"identifier '(?P<name>\w+)' is undefined$",
)


class Include(NamedTuple):
    name: str  # with its namespace
    header: str

    @property
    def in_c(self) -> str | None:
        """The header's name in C, if C has the name."""
        return None if "::" in self.name else f"{self.header[1:]}.h"


def missing_include(error: str) -> Include | None:
    """Return the well-known name that an error misses, with its header."""
    error = re.sub('[‘’`"]', "'", error)  # noqa: RUF001
    if not (found := next(filter(None, (re.search(phrase, error) for phrase in _UNKNOWN)), None)):
        return None
    space, name = found.groupdict().get("space", ""), found["name"]
    header = _HEADERS.get((space, name))
    return Include(f"{space}::{name}" if space else name, header) if header else None
