"""The operations that change a store. They decide what each stage does, and write the manifest."""

from graphgram.runner.append import append_graphs, check_append
from graphgram.runner.garbage import collect_garbage
from graphgram.runner.remove import remove_graphs
from graphgram.runner.repair import repair_store
from graphgram.runner.restore import restore_previous
from graphgram.runner.run import check_run, run_pipeline
from graphgram.runner.verify import verify_store

__all__ = [
    "append_graphs",
    "check_append",
    "check_run",
    "collect_garbage",
    "remove_graphs",
    "repair_store",
    "restore_previous",
    "run_pipeline",
    "verify_store",
]
