"""Python package indexes: PyPI or its mirror, and those that a matrix names."""

import os
from typing import TYPE_CHECKING

from cukiln.common.cache import cache_dir
from cukiln.common.downloads import public_url
from cukiln.errors import InputError, MachineError

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage


def pypi() -> str:
    return os.environ.get("PIP_INDEX_URL") or "https://pypi.org/simple/"


def uv_settings(index: str | None) -> dict[str, str]:
    """uv's environment for `index` and PyPI. uv caches URLs, so one with a secret turns its cache off."""
    settings = {"UV_CACHE_DIR": str(cache_dir("downloads/uv")), "UV_DEFAULT_INDEX": pypi()}
    has_secret = any(address != public_url(address) for address in (pypi(), index or ""))
    return settings | ({"UV_NO_CACHE": "1"} if has_secret else {})


def project_files(project: str, address: str) -> "list[DistributionPackage]":
    """The files that an index lists for a project; none if it does not know the project."""
    import pypi_simple
    import requests

    from cukiln.common import http

    name, fix = ("PyPI", "; PIP_INDEX_URL names a mirror") if address == pypi() else (public_url(address), "")
    try:
        with pypi_simple.PyPISimple(address, session=http.Session()) as index:
            return index.get_project_page(project).packages
    except pypi_simple.NoSuchProjectError:
        return []
    except (ValueError, pypi_simple.UnsupportedRepoVersionError):  # their text may quote a part of a password
        raise InputError(f"{public_url(address)} is not a package index", f"check the address{fix}") from None
    except requests.RequestException as error:
        if http.status_of(error) == 403 and address != pypi():
            return []  # how an index on S3, such as PyTorch's, answers for a project that it lacks
        raise MachineError(f"cannot reach {name}: {http.reason(error)}", f"check the network{fix}") from None
