"""Check out one commit of a git repository with its submodules, and find the commit that a tag names."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from subprocess import CompletedProcess

from cukiln.common import downloads
from cukiln.common.downloads import is_url, public_url
from cukiln.errors import InputError
from cukiln.kit.downloads import read_submodules
from cukiln.toolchain.source_files import gitlinks, run_git

_REMOTE = re.compile(r"(https?|ssh|git)://|\w[\w.-]*(@[\w.-]+)?:(?![:/])")
_BRANCHES = "+refs/heads/*:refs/remotes/origin/*"


def _run_online(directory: Path, url: str, *arguments: str) -> CompletedProcess[str]:
    """Run a git command that talks to `url`. The address is never written into the repository: it may hold a password.

    git neither retries nor shows Retry-After. So after a failure cukiln's own client asks the server, and waits while
    it is busy. If the server then answers, git gets another try.
    """
    settings = ("-c", "http.lowSpeedLimit=1", "-c", f"http.lowSpeedTime={downloads.TIMEOUT}")
    done = run_git(directory, *settings, *arguments)
    if done.returncode and is_url(url) and _answers(url):
        return run_git(directory, *settings, *arguments)
    return done


def _answers(url: str) -> bool:
    from cukiln.common import http

    refs = f"{url.rstrip('/')}/info/refs?service=git-upload-pack"
    try:
        with http.Session() as session, session.get(refs, stream=True) as response:
            return response.status_code in (200, 401)  # git may have a login that this client lacks
    except (OSError, ValueError):
        return False


def _output(done: CompletedProcess[str], url: str, purpose: str) -> str:
    if done.returncode:
        # git quotes a password with an unescaped character in pieces, which no longer look like a URL.
        said = done.stderr.strip()
        for secret in re.findall(r"[^/?#@]{4,}", "".join(re.findall(r"://[^/:]*:(?!\d+/)(.*)@", url))):
            said = said.replace(secret, "...")
        raise InputError(f"cannot get {purpose} of {public_url(url)}: {said}")
    return done.stdout


def _object_format(commit: str) -> str:
    return f"--object-format={'sha256' if len(commit) == 64 else 'sha1'}"


def list_refs(url: str, purpose: str, scratch: Path, *patterns: str) -> dict[str, str]:
    """The object that each matching ref names. An annotated tag's commit is under its name followed by `^{}`."""
    listed = _output(_run_online(scratch, url, "ls-remote", "--", url, *patterns), url, purpose)
    return {name: commit for commit, name in map(str.split, listed.splitlines())}


def commit_of(url: str, tag: str, scratch: Path) -> str:
    """The commit of a tag or, failing that, of a branch or an abbreviated hash: CMake's GIT_TAG may be any of them."""
    names = [f"refs/tags/{tag}^{{}}", f"refs/tags/{tag}", f"refs/heads/{tag}", *(["HEAD"] if tag == "HEAD" else [])]
    commits = list_refs(url, f"the tag {tag}", scratch, *names)
    if commit := next((commits[name] for name in names if name in commits), None):
        return commit
    if not re.fullmatch(r"[0-9a-f]{6,}", tag):
        raise InputError(f"{public_url(url)} has no tag or branch {tag}", "check its name with `git ls-remote`")
    history, purpose = scratch / "history", f"commit {tag}"
    any_commit = _output(_run_online(scratch, url, "ls-remote", "--", url), url, purpose).partition("\t")[0]
    _output(
        run_git(scratch, "init", "--quiet", "--bare", "--template=", _object_format(any_commit), "history"),
        url,
        purpose,
    )
    _output(_run_online(history, url, "fetch", "--quiet", "--tags", "--", url, _BRANCHES), url, purpose)
    return _output(run_git(history, "rev-parse", "--verify", f"{tag}^{{commit}}"), url, purpose).strip()


class Checkout:
    """A checkout in progress. Submodules in `supplied` are not fetched. `locate` checks a path on this machine."""

    def __init__(self, top: Path, supplied: Collection[str], locate: Callable[[str], Path]) -> None:
        self.top, self.supplied, self.locate = top, supplied, locate
        self.files: list[Path] = []
        self.without: list[str] = []  # the submodules that were not fetched, because they are supplied

    def add(self, url: str, commit: str, directory: Path) -> None:
        def git(*arguments: str) -> str:
            return _output(run_git(directory, *arguments), url, f"commit {commit}")

        directory.mkdir(exist_ok=True)
        git("init", "--quiet", "--template=", _object_format(commit))
        if _run_online(directory, url, "fetch", "--quiet", "--depth=1", "--", url, commit).returncode:
            whole = _run_online(directory, url, "fetch", "--quiet", "--tags", "--", url, _BRANCHES)
            _output(whole, url, f"commit {commit}")  # some servers give only whole branches
        git("checkout", "--quiet", commit, "--")
        paths = (directory / name for name in git("ls-files", "-z").split("\0") if name)
        self.files += [path for path in paths if path.is_symlink() or path.is_file()]
        listing = directory / ".gitmodules"
        is_listed = listing.is_file() and not listing.is_symlink()
        settings = read_submodules(listing.read_text("utf-8", "replace")) if is_listed else {}
        for path, wanted in gitlinks(directory).items():
            name, own = str(path.relative_to(self.top)), settings.get(str(path.relative_to(directory)))
            if name in self.supplied:
                self.without.append(name)
            elif own and own.get("update") != "none":
                try:
                    self.add(self._address(url, own["url"]), wanted, path)
                except InputError as error:
                    fix = (
                        f"add `without: [{name}]` beside `git`, or supply it under package.sources with `into: {name}`"
                    )
                    raise InputError(f"the submodule {name}: {error.message}", error.hint or fix) from None

    def _address(self, parent: str, url: str) -> str:
        """Check a repository's address. A remote repository may not pull this machine's files into a source package."""
        url = _resolved(parent, url)
        if _REMOTE.match(url):
            return url
        if not parent.startswith("/"):
            raise InputError(f"{public_url(url)} is not the URL of a git server")
        return str(self.locate(url.removeprefix("file://")))


def _resolved(parent: str, url: str) -> str:
    """A submodule's URL, which may be relative to that of its repository."""
    if not url.startswith(("./", "../")):
        return url
    parent = parent.rstrip("/")
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        parent = re.sub(r"/[^/:]*$|(?<=:)[^/:]*$", "", parent, count=1) if step == ".." else parent
    return parent + ("" if parent.endswith(":") else "/") + url
