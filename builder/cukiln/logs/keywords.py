"""Find many literal words in one pass. Regular expressions then run only on the lines that hold one."""

from collections import defaultdict
from collections.abc import Iterable

import hyperscan

Found = dict[bytes, list[int]]  # the words that occur, each with the ascending offsets at which it ends


class Keywords:
    def __init__(self, words: Iterable[bytes]) -> None:
        self._words = sorted(set(words))
        self._database = hyperscan.Database()
        self._database.compile(expressions=self._words, ids=list(range(len(self._words))), flags=0, literal=True)

    def find(self, data: bytes) -> Found:
        ends: defaultdict[int, list[int]] = defaultdict(list)
        self._database.scan(data, match_event_handler=lambda word, _start, end, _flags, _: ends[word].append(end))
        return {self._words[word]: offsets for word, offsets in ends.items()}
