"""The stages of a run, in order: ingest, train, encode, gram, combine, cluster and neighbors.

A stage takes the run's `Context` and the results of earlier stages, writes its own files, and
returns its own result. `fit` makes that result from nothing, and `extend` adds the graphs that an
earlier result lacks. Features and tiles are stored in parts that are each made on their own, so
`encode` and `gram` only extend: a new store is one that lacks every part. `without` takes removed
graphs out of a result.

The runner chooses what to call and records the result. No stage reads or writes the manifest.
"""
