"""Ranks meet before each collective, since MPI itself waits for ever, or mixes up data, if they disagree about one.

A meeting is a dissemination barrier whose messages say what the sender has reached. So a rank waits for one other at a
time, and a deadlock is a cycle of waits, which a probe finds by going round it (Chandy, Misra and Haas). No wait times
out: a slow rank is never taken for a stuck one.
"""

from __future__ import annotations

import time
from collections import Counter
from typing import Any, NamedTuple

from comp.errors import Error
from comp_hal.collectives.channel import Group

_ARRIVAL, _PROBE = 1, 2  # MPI tags
_SPIN_SECONDS = 0.0005  # Then it naps, which lets other ranks run where they share a core.
_PROBE_AFTER_SECONDS = 0.25
_LONGEST_NAP_SECONDS = 0.01


class _Probe(NamedTuple):
    origin: int
    wait: int
    """How many arrivals the origin had received, which names its wait."""
    hops: int
    sender: int
    received: int
    """How many arrivals the sender has from the recipient. If more are on their way, its wait will end."""


class Meetings:
    def __init__(self, comm: Any) -> None:
        self._comm = comm
        self._rank: int = comm.rank
        self._sent: Counter[int] = Counter()
        self._received: Counter[int] = Counter()

    def meet(self, group: Group, what: str) -> None:
        """Returns once each member of `group` has reached the same thing."""
        position, size = group.index(self._rank), len(group)
        for step in range((size - 1).bit_length()):
            target, source = group[(position + 2**step) % size], group[position - 2**step]
            self._comm.send((what, hash(group)), target, _ARRIVAL)
            self._sent[target] += 1
            self._wait_for(source, what)
            theirs, their_group = self._comm.recv(source=source, tag=_ARRIVAL)
            self._received[source] += 1
            if (theirs, their_group) != (what, hash(group)):
                theirs += " in another group" * (theirs == what)
                raise Error(
                    f"collectives do not match: rank {self._rank} has reached {what}, but rank {source} {theirs}"
                )

    def _wait_for(self, source: int, what: str) -> None:
        start, has_probed = time.monotonic(), False
        while not self._comm.iprobe(source, _ARRIVAL):
            waited = time.monotonic() - start
            if waited < _SPIN_SECONDS:
                continue
            wait = self._received.total()
            if waited > _PROBE_AFTER_SECONDS and not has_probed:
                self._pass_on(self._rank, wait, 0, source)
                has_probed = True
            while self._comm.iprobe(tag=_PROBE):
                probe = self._comm.recv(tag=_PROBE)
                if self._sent[probe.sender] > probe.received:
                    continue
                if (probe.origin, probe.wait) == (self._rank, wait):
                    raise Error(
                        f"collectives do not match: rank {self._rank} has reached {what}, "
                        f"but rank {source} never will, as {probe.hops} ranks wait for each other"
                    )
                if probe.origin != self._rank and probe.hops < self._comm.size:
                    self._pass_on(probe.origin, probe.wait, probe.hops, source)
            time.sleep(min(waited / 50, _LONGEST_NAP_SECONDS))

    def _pass_on(self, origin: int, wait: int, hops: int, awaited: int) -> None:
        self._comm.send(_Probe(origin, wait, hops + 1, self._rank, self._received[awaited]), awaited, _PROBE)
