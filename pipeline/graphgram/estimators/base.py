"""What every estimator shares."""

from contextlib import AbstractContextManager, closing
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from graphgram.arrays import Floats, spans
from graphgram.errors import InputError
from graphgram.estimators.inputs import as_graphs
from graphgram.execute import IN_PROCESS, Executor, Threads, usable_cores
from graphgram.graphs import Graphs
from graphgram.kernels.devices import check_device
from graphgram.kernels.registry import kernel_class

_TILE, _SMALLEST_TILE = 1024, 32


def threads_for(n_jobs: int | None) -> AbstractContextManager[Executor]:
    """As in scikit-learn: None is one, -1 is every core, -2 all but one."""
    count = _thread_count(n_jobs)
    return closing(IN_PROCESS if count == 1 else Threads(count))


def _thread_count(n_jobs: int | None) -> int:
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, int | np.integer) or n_jobs == 0:
        raise InputError(f"n_jobs: got {n_jobs!r}, but it should be a number of threads, or -1 for every core.")
    return max(1, n_jobs if n_jobs > 0 else usable_cores() + 1 + n_jobs)


class GraphKernel(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """One member of a kernel: `transform` gives float32 similarities to the graphs seen by `fit`."""

    _kind: ClassVar[str]
    n_jobs: int | None

    def fit(self, X: Any, y: Any = None) -> Self:
        graphs, settings = as_graphs(X), self.get_params()
        del settings["n_jobs"]
        self._device = settings.pop("device", "cpu")
        check_device(self._device)
        kernel = kernel_class(self._kind).parse(settings)
        if len(kernel.members()) > 1:
            raise InputError(f"{kernel.swept}: an estimator is one kernel, so give a single value.")
        self._kernel = kernel.fit([graphs])
        self._contents = graphs.contents
        self._features = self._encode(graphs)
        self.n_graphs_ = len(graphs)
        return self

    def transform(self, X: Any) -> Floats:
        """Similarities, as len(X) x the fitted graphs."""
        check_is_fitted(self)
        graphs = as_graphs(X)
        if graphs.contents != self._contents:
            raise InputError(
                f"The kernel was fitted on graphs with {self._contents}, but these have {graphs.contents}. "
                "Give both the same kinds of data."
            )
        return self._compare(self._encode(graphs))

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """The Gram matrix, with each pair computed once."""
        return self.fit(X)._compare(self._features)

    def _encode(self, graphs: Graphs) -> list[pa.Table]:
        self._kernel.check(graphs)
        count = _thread_count(self.n_jobs)
        tile = _TILE if count == 1 else int(np.clip(-(-len(graphs) // (2 * count)), _SMALLEST_TILE, _TILE))
        with threads_for(self.n_jobs) as executor:
            return executor.gather(lambda rows: self._kernel.encode(graphs[rows]), spans(len(graphs), tile))

    def _compare(self, left: list[pa.Table]) -> Floats:
        right = self._features
        rows, columns = (list(spans(sum(map(len, side)), len(side[0]))) for side in (left, right))
        out = np.empty((rows[-1].stop, columns[-1].stop), np.float32)

        def fill(place: tuple[int, int]) -> None:
            i, j = place
            out[rows[i], columns[j]] = values = self._kernel.compare(left[i], right[j], self._device)[0]
            if left is right and i != j:
                out[columns[j], rows[i]] = values.T

        places = [(i, j) for i in range(len(left)) for j in range(i if left is right else 0, len(right))]
        with threads_for(self.n_jobs) as executor:
            executor.gather(fill, places)
        return out
