"""A store of compile results, backed by remote caches. It runs outside the sandbox, where there is a network.

A remote cache never fails a build. Its first fault gets one warning, and the build continues without it.
"""

import logging
import threading
from contextlib import suppress
from pathlib import Path

from cukiln.backends.local.storages import Setting, Storage, StorageError, open_storage, read_settings
from cukiln.kit.engine.store import Store


class _Remote:
    def __init__(self, setting: Setting) -> None:
        self.name, self._warned = setting.name, threading.Lock()
        self.storage: Storage | None = None
        self.writable = False
        try:
            self.writable, self.storage = not setting.is_read_only(), open_storage(setting)
        except StorageError as error:
            self.warn(f"cannot be used: {error}. Building without it; check CUKILN_REMOTE_CACHE")

    def warn(self, text: str) -> None:
        if self._warned.acquire(blocking=False):  # never released, so this warns only once
            logging.getLogger(__name__).warning("warning: the remote cache %s %s", self.name, text)

    def get(self, key: str) -> bytes | None:
        try:
            return storage.get(key) if (storage := self.storage) else None
        except StorageError as error:
            self.storage = None
            self.warn(f"cannot be read: {error}. Building without it; check CUKILN_REMOTE_CACHE")
            return None

    def put(self, key: str, entry: bytes) -> None:
        try:
            if (storage := self.storage) and self.writable:
                storage.put(key, entry)
        except StorageError as error:
            self.writable = False
            self.warn(f"cannot be written: {error}. Check CUKILN_REMOTE_CACHE, or add ` read-only` to it")


class RemoteStore(Store):
    def __init__(self, directory: Path, remotes: str) -> None:
        """`remotes` is the value of CUKILN_REMOTE_CACHE."""
        super().__init__(directory)
        self._remotes = [_Remote(setting) for setting in read_settings(remotes)]

    def get(self, key: str) -> bytes | None:
        if (data := super().get(key)) is not None:
            return data
        for remote in self._remotes:
            if (entry := remote.get(key)) is not None:
                with suppress(OSError):  # a full local cache makes this a miss
                    self.write(key, entry)
                    if (data := super().get(key)) is not None:  # this also verifies the entry's checksum
                        return data
                    self.path(key).unlink()
                    remote.warn(f"has a corrupt entry, {key}. Corrupt entries are compiled again")
        return None

    def put(self, key: str, data: bytes) -> None:
        super().put(key, data)
        with suppress(FileNotFoundError):  # the local cache did not keep it
            entry = self.path(key).read_bytes()
            for remote in self._remotes:
                remote.put(key, entry)
