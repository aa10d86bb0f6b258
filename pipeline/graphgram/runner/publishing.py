"""The end of every run: the last warnings, and the report."""

import logging
import time

from graphgram.config import Config
from graphgram.report.findings import doubts
from graphgram.runner.runner import Runner
from graphgram.store.manifest import CompleteManifest
from graphgram.store.results import REPORT

log = logging.getLogger(__name__)


def publish(runner: Runner, config: Config) -> None:
    manifest = CompleteManifest.of(runner.objects, runner.manifest)
    for doubt in doubts(manifest):
        log.warning(doubt)
    if not config.report:
        return
    from graphgram.report.page import render

    started = time.perf_counter()
    try:
        runner.announce("report")
        runner.objects.put(REPORT, render(runner.objects, manifest))
    except Exception as error:  # No drawing is worth failing a finished run for.
        log.warning(f"The results are complete, but the report could not be written: {error}")
    else:
        log.info("report: %s (%.1f s)", runner.objects.root / REPORT, time.perf_counter() - started)
