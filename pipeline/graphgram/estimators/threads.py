"""`n_jobs`, as in scikit-learn: None is one thread, -1 is every core, -2 all but one."""

from contextlib import AbstractContextManager, closing

import joblib
import numpy as np

from graphgram.errors import InputError
from graphgram.support.executors import IN_PROCESS, Executor, Threads


def thread_count(n_jobs: int | None) -> int:
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, int | np.integer) or n_jobs == 0:
        raise InputError(
            f"n_jobs: got {n_jobs!r}, but it should be a number of threads, or -1 for every core."
        )
    if n_jobs > 0:
        return n_jobs
    return max(1, joblib.cpu_count() + 1 + n_jobs)


def threads_for(n_jobs: int | None) -> AbstractContextManager[Executor]:
    """Return an executor with that many threads, which stop when its `with` block ends."""
    count = thread_count(n_jobs)
    return closing(IN_PROCESS if count == 1 else Threads(count))
