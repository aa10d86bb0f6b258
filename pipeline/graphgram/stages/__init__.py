"""The stages, as plain functions of a `Run`. Each does only the work that the store lacks."""

from graphgram.config import Config
from graphgram.stages.cluster import cluster
from graphgram.stages.combine import combine
from graphgram.stages.encode import encode
from graphgram.stages.gram import gram
from graphgram.stages.ingest import ingest
from graphgram.stages.run import Run, Stage, check, start
from graphgram.stages.train import train

__all__ = ["STAGES", "Run", "Stage", "check", "run_all", "start"]

STAGES: tuple[Stage, ...] = (ingest, train, encode, gram, combine, cluster)


def run_all(config: Config) -> None:
    with start(config) as run:
        for stage in STAGES:
            run.perform(stage)
