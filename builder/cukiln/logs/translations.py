# ruff: noqa: RUF001
"""Turn the commonest errors of a localised linker or compiler into English, so that the same hints apply to them."""

import re

_OPEN, _CLOSE = "[`'\"‘«»„] ?", " ?['\"’»«“]"
_SYMBOL = rf"{_OPEN}(.+?){_CLOSE}"
_UNDEFINED = (
    rf"(?:référence indéfinie vers|(?:[Nn]icht |un)definierter Verweis auf|riferimento non definito a) {_SYMBOL}",
    rf"(?:referência (?:não |in)definida (?:para|a)|неопредел[её]нная ссылка на) {_SYMBOL}",
    rf"referencia a {_SYMBOL} sin definir",
    rf"对{_SYMBOL}未定义的引用",
    rf"{_SYMBOL} に対する定義されていない参照です",
)
_TRANSLATIONS = (
    *((phrase, r"undefined reference to '\1'") for phrase in _UNDEFINED),
    # These are recognised by their shape, in any language.
    (r"\bld(?:\.exe)? ?[:：](?:[^:：/]{2,40})? (-l[\w.+-]*[\w+]).*", r"ld: cannot find \1"),
    (r"^(\S+:\d+:\d+:) ?[^:：]{4,25}[:：] ?([\w./+-]+\.(?:h|hpp|cuh)) ?[:：].*", r"\1 fatal error: \2: No such file"),
    (r'(LNK20(?:19|01):) (?!unresolved)[^"]{5,50}(?=")', r"\1 unresolved external symbol "),
)


def in_english(error: str) -> str:
    """Return the error's line in English if it is one of the known ones, and otherwise as it is."""
    if "No such file" in error or "cannot find" in error:
        return error
    plain = error.replace("\N{NO-BREAK SPACE}", " ")  # French has one before each colon
    for phrase, english in _TRANSLATIONS:
        if (translated := re.sub(phrase, english, plain, count=1)) != plain:
            return translated
    return error
