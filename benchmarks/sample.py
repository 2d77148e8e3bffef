"""Draw a seeded sample of CUTLASS's default kernels that keeps the library's mix and the make-up of its batches."""

import math
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

UNITY_BATCH = 16  # upstream's default


def _grouped(files: Iterable[Path], key: Callable[[Path], str]) -> dict[str, list[Path]]:
    groups = defaultdict(list)
    for file in sorted(files):
        groups[key(file)].append(file)
    return groups


def _stratum(file: Path) -> str:
    """Files are generated/<operation>/<lowest arch>/<family>/<kernel>.cu."""
    return file.parts[-3] + ("-3x" if file.name.startswith("cutlass3x") else "")


def _family(file: Path) -> str:
    return str(file.parent)


def _variant(file: Path) -> str:
    """The name from the tile shape on: what tells the kernels of one family apart."""
    return re.split(r"_(?=\d+x\d+x\d+_)", file.stem, maxsplit=1)[-1]


def _block(files: list[Path], size: int, rng: random.Random) -> list[Path]:
    """Upstream batches along a family, and cukiln across families. A square of both shortens each alike."""
    families = _grouped(files, _family)
    anchor = families[_family(rng.choice(files))]
    side = min(UNITY_BATCH, math.ceil(math.sqrt(size)))
    variants = sorted({_variant(file) for file in anchor})
    variants = rng.sample(variants, min(side, len(variants)))
    rows = [_grouped(members, _variant) for members in families.values()]
    rows = [row for row in rows if all(variant in row for variant in variants)]
    return [rng.choice(row[variant]) for row in rng.sample(rows, min(side, len(rows))) for variant in variants]


def _whole_family(files: list[Path], _size: int, rng: random.Random) -> list[Path]:
    return rng.choice(list(_grouped(files, _family).values()))


def draw(files: list[Path], count: int, seed: int) -> list[Path]:
    """Blackwell has most of a default set that includes it. It gets a third of the sample."""
    rng = random.Random(seed)
    blackwell = [file for file in files if int(file.parts[-3]) >= 100]
    sample = _by_share(blackwell, count // 3, rng) if blackwell else []
    return sample + _by_share(sorted({*files} - {*blackwell}), count - len(sample), rng)


def _by_share(files: list[Path], count: int, rng: random.Random) -> list[Path]:
    """Each GPU generation gets its share of the count, by largest remainder.

    The oldest gets at least one, so that every arch has a kernel.
    """
    strata = _grouped(files, _stratum)
    shares = {name: count * len(members) / len(files) for name, members in strata.items()}
    quotas = {name: int(share) for name, share in shares.items()}
    oldest = min(strata, key=lambda name: int(name.removesuffix("-3x")))
    quotas[oldest] = max(1, quotas[oldest])
    for name in sorted(shares, key=lambda name: quotas[name] - shares[name])[: count - sum(quotas.values())]:
        quotas[name] += 1
    sample: list[Path] = []
    for name, members in sorted(strata.items()):
        end = len(sample) + quotas[name]
        while missing := end - len(sample):
            left = sorted(set(members) - set(sample))
            sample += (_block if name.endswith("3x") else _whole_family)(left, missing, rng)[:missing]
    return sample
