"""This process's part in an MPI job. Whatever way a rank stops early, the job ends with one message."""

from __future__ import annotations

import atexit
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NoReturn, TypeVar

from comp.errors import Error
from comp_hal.collectives.channel import Channel
from comp_hal_mpi.channel import MpiChannel
from comp_hal_mpi.meetings import Meetings

T = TypeVar("T")

_TURN_SECONDS = 0.1
_LAST_TURN = 50


class World:
    """`rank` is this process's number among `ranks`."""

    def __init__(self, mpi: Any) -> None:
        self._mpi = mpi
        self._comm = mpi.COMM_WORLD.Dup()  # so that the user's own messages never meet ours
        self._meetings = Meetings(self._comm)
        self._everyone = tuple(range(self._comm.size))
        self._channel = MpiChannel(mpi, self._comm, self._meetings)
        self._lock = threading.Lock()
        self._pid = os.getpid()
        self.rank: int = self._comm.rank
        self.ranks: int | None = self._comm.size
        if self._comm.size > 1:
            sys.excepthook = lambda kind, error, trace: self.abort(error)
            # MPI_Finalize starts by deleting this attribute, so a script that calls it itself leaves there.
            self._presence = mpi.Comm.Create_keyval(delete_fn=lambda *_: self._leave())
            mpi.COMM_SELF.Set_attr(self._presence, True)
            atexit.register(self._at_exit)

    def run(self, size: int, work: Callable[[Channel, Any], T]) -> list[T]:
        if size != self.ranks:
            raise Error(
                f"the program is for {size} devices, but the job has {self.ranks} rank{'s' * (self.ranks != 1)}",
                hint=f"start it with `mpiexec -n {size}`",
            )
        if size == 1:
            return [work(self._channel, None)]
        with self._lock:
            try:
                result = work(self._channel, None)
                self._meetings.meet(self._everyone, "the end of a sharded call")
                return [result]
            except BaseException as error:  # The others may be waiting for this rank, so nobody may catch it.
                self.abort(error)

    def abort(self, error: BaseException) -> NoReturn:
        """Say what is wrong, and end every rank."""
        # Ranks often fail alike. They take turns, and the first to speak ends the others before theirs.
        time.sleep(_TURN_SECONDS * (min(self.rank, _LAST_TURN) + 10 * (self.rank > 0)))
        text = str(error) if isinstance(error, Error) else "".join(traceback.format_exception(error)).rstrip()
        sys.stdout.flush()
        print(f"{text}\nnote: on rank {self.rank} of {self.ranks}, which ends the job", file=sys.stderr, flush=True)
        time.sleep(_TURN_SECONDS / 2)  # The launcher forwards no more output once it hears of the abort.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.__stderr__.fileno())  # type: ignore[union-attr]  # MPI's own notice
        self._mpi.COMM_WORLD.Abort(1)
        raise SystemExit(1)

    def _at_exit(self) -> None:
        if os.getpid() == self._pid and not self._mpi.Is_finalized():
            self._mpi.COMM_SELF.Delete_attr(self._presence)

    def _leave(self) -> None:
        try:
            self._meetings.meet(self._everyone, "its exit")
        except Error as error:
            self.abort(error)


@cache
def world() -> World:
    """Starts MPI. From then on, an uncaught exception on any rank ends the whole job."""
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        reason = str(error).partition("\n")[0]
        raise Error(f"the channel mpi needs mpi4py and an MPI: {reason}", hint="pip install mpi4py mpich") from None
    return World(MPI)


@contextmanager
def supervise() -> Iterator[bool]:
    """Around a command: only rank 0 shows the results, and an error is shown once."""
    job = world()
    try:
        yield job.rank == 0
    except Error as error:
        if job.ranks == 1:
            raise
        job.abort(error)
