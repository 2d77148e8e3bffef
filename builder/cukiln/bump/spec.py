"""Move a packager's own spec to a new version: its Version, Release and %changelog."""

import datetime
import re

from cukiln.common.versions import package_version
from cukiln.render.changelog import rpm_date


def bumped_spec(text: str, old: str, new: str, packager: str, date: datetime.date) -> str | None:
    """The spec's new text. None if neither `Version:` nor the one macro that it names has the old version."""
    spelled = "|".join(map(re.escape, {old, package_version(old)}))
    macro = re.search(r"(?im)^version\s*:[ \t]*%\{?\??(\w+)\}?\s*$", text)
    lead = rf"[ \t]*%(?:global|define)[ \t]+{macro[1]}[ \t]+" if macro else r"(?i:version)\s*:[ \t]*"
    new = package_version(new)
    text, count = re.subn(rf"(?m)^({lead})(?:{spelled})(?=\s*$)", lambda match: match[1] + new, text)
    if not count:
        return None
    text = re.sub(r"(?im)^(release\s*:[ \t]*)\d+(?![\d.])", r"\g<1>1", text)
    epoch = re.search(r"(?im)^epoch\s*:[ \t]*(\d+)\s*$", text)
    heading = f"* {rpm_date(date)} {packager.replace('%', '%%')} - {f'{epoch[1]}:' if epoch else ''}{new}-1"

    def with_entry(match: re.Match[str]) -> str:
        return match[0] + match[1].join([heading, f"- Update to {new}", "", ""])

    return re.sub(r"(?m)^%changelog[ \t]*(\r?\n)(?!\s*(?:%\{?\??autochangelog|\{[{%]))", with_entry, text, count=1)
