"""Sharing work among processes that never outlive the one that started them.

The standard library's pools do not serve: their workers run on after the parent is killed,
`multiprocessing.Pool` waits for ever on a worker that died, and `ProcessPoolExecutor` cannot stop
a task that has begun.
"""

import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from symcep.errors import Terminated

Task = TypeVar("Task")
Output = TypeVar("Output")

# A worker that is told to stop has this long to end its subprocesses and remove its drafts.
_GRACE_SECONDS = 2


def cores() -> int:
    """The number of processors that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def mapped(
    work: Callable[[Task], Output], tasks: Sequence[Task], jobs: int
) -> Iterator[Iterator[Output]]:
    """The outputs in order. Leaving the block ends the workers, after an interrupt too."""
    if min(jobs, len(tasks)) < 2:
        yield map(work, tasks)
        return
    workers: dict[Connection, multiprocessing.Process] = {}
    try:
        for _ in range(min(jobs, len(tasks))):
            ours, theirs = multiprocessing.Pipe()
            worker = multiprocessing.Process(target=_serve, args=(work, theirs), daemon=True)
            worker.start()
            workers[ours] = worker
            theirs.close()
        yield _in_order(list(workers), tasks)
    finally:
        for worker in workers.values():
            worker.terminate()
        for connection, worker in workers.items():
            worker.join(_GRACE_SECONDS)
            worker.kill()
            worker.join()
            connection.close()


def _in_order(idle: list[Connection], tasks: Sequence[Any]) -> Iterator[Any]:
    waiting = enumerate(tasks)
    running: dict[Any, int] = {}
    finished: dict[int, tuple[Any, Exception | None]] = {}
    for wanted in range(len(tasks)):
        try:
            while wanted not in finished:
                while idle and (numbered := next(waiting, None)):
                    running[connection := idle.pop()] = numbered[0]
                    connection.send(numbered[1])
                ready = wait(running)
                for connection in [busy for busy in running if busy in ready]:
                    finished[running.pop(connection)] = connection.recv()
                    idle.append(connection)
        except (EOFError, OSError):
            raise ChildProcessError(
                "a worker process was killed, perhaps for lack of memory"
            ) from None
        output, error = finished.pop(wanted)
        if error is not None:
            raise error
        yield output


def _serve(work: Callable[[Any], Any], connection: Connection) -> None:
    # Ctrl-C reaches every process in the terminal, and the parent answers it for all.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(Terminated, EOFError, OSError):
        Terminated.on_sigterm()
        threading.Thread(target=_end_with_parent, daemon=True).start()
        while True:
            task = connection.recv()
            try:
                reply = work(task), None
            except Exception as error:
                error.add_note(f"In a worker process:\n{traceback.format_exc()}")
                connection.send((None, error))
            else:
                connection.send(reply)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_GRACE_SECONDS)
    os._exit(1)
