"""Whether a cell may be compiled for the build machine's own CPU."""

from cukiln.kit.compiler.rewrite import names_native_cpu
from cukiln.matrix.model import Options


def keeps_native(options: Options) -> bool:
    """True only with `keep_native`, or with -march=native itself in the matrix. An option's name is never enough."""
    if options.keep_native is not None:
        return options.keep_native
    tables = (options.cmake, options.make, options.meson, options.env, options.config_settings)
    values = [str(value) for table in tables for value in (table or {}).values()]
    values += [argument.partition("=")[2] for argument in options.configure or ()]  # as in CFLAGS=-march=native
    return any(map(names_native_cpu, [*values, " ".join(options.nvcc_flags or ())]))
