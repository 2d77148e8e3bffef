"""The Jinja2 sandbox, the user's overrides, and the filters that keep text from being read as code."""

import re
import shlex
import traceback
from pathlib import Path

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

import cukiln
from cukiln.errors import InputError
from cukiln.recipes.placeholders import filled

BUILT_IN = Path(cukiln.__file__).parent / "templates"


def rpm_text(text: str) -> str:
    """Escape text for a spec. rpm looks for sections after expanding `%%`, hence the zero-width space."""
    return re.sub(r"(?m)^(\s*)([%#])|(?<=\\)$", "\\1\u200b\\2", text.replace("%", "%%"))


class Templates:
    """A template is looked up in the user's directory first. `cukiln/<name>` is always the built-in one."""

    def __init__(self, overrides: Path | None = None, texts: dict[str, str] | None = None) -> None:
        built_in = jinja2.FileSystemLoader(BUILT_IN)
        loaders: list[jinja2.BaseLoader] = [jinja2.PrefixLoader({"cukiln": built_in}), built_in]
        loaders.append(jinja2.DictLoader(texts or {}))
        if overrides:
            if not overrides.is_dir():
                raise InputError(f"templates: {overrides} is not a directory")
            loaders.insert(1, jinja2.FileSystemLoader(overrides, encoding="utf-8-sig"))
        self.environment = ImmutableSandboxedEnvironment(
            loader=jinja2.ChoiceLoader(loaders),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        self.environment.filters.update(filled=filled, rpm=rpm_text, sh=shlex.quote, py=ascii)

    def render(self, name: str, context: dict[str, object]) -> str:
        try:
            return self.environment.get_template(name).render(context)
        except (jinja2.TemplateError, ArithmeticError, RecursionError, TypeError, ValueError) as error:
            frames = [
                frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.endswith(".py")
            ]
            where = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else name
            raise InputError(f"{where}: {type(error).__name__}: {error}") from None
