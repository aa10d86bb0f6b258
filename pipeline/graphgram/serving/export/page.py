"""Writing the HTML report, into the store or to a file that the user names."""

from graphgram.report.page import render
from graphgram.serving.output import check_output, whole_file
from graphgram.store.manifest import CompleteManifest
from graphgram.store.objects import Objects
from graphgram.store.results import REPORT


def write_report(objects: Objects, manifest: CompleteManifest, out: str | None) -> str:
    """Write the report to `out`, or else into the store, and return where it is."""
    store = Objects(objects.root)
    if out is None:
        store.put(REPORT, render(objects, manifest))
        return str(store.root / REPORT)

    place = check_output(out, [], store.root, (".html", ".htm"))
    page = render(objects, manifest)
    with whole_file(place) as path:
        path.write_bytes(page)
    return str(place)
