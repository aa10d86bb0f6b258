"""The commands that pick from a store, split it and compare it.

Heavy imports wait inside the commands, to keep --help quick.
"""

import json
import logging
import warnings
from typing import TYPE_CHECKING, Annotated, Any

import typer

from graphgram.cli import options
from graphgram.cli.console import show
from graphgram.errors import GraphgramWarning

if TYPE_CHECKING:
    from graphgram.store.manifest import CompleteManifest
    from graphgram.store.objects import Objects

app = typer.Typer()
log = logging.getLogger(__name__)

_MOST_SHOWN = 8


@app.command(epilog="Example: graphgram pick out -n 500 --out picks.csv --unlike in_stock.smi")
def pick(
    store: options.StoreArgument,
    n: Annotated[int, typer.Option("-n", "--n", metavar="N", help="How many graphs to pick.")],
    out: options.Out,
    unlike: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SOURCE",
            help="Also avoid graphs similar to those in this file or store. Repeat the option for "
            "several.",
        ),
    ] = None,
    log_format: options.LogFormat = "text",
) -> None:
    """Pick a diverse subset. Each pick is the graph that is least like all the earlier ones."""
    from graphgram.serving.collection import Collection
    from graphgram.serving.export.choice import check_table_output
    from graphgram.serving.output import write_tables

    place = check_table_output(*_open(store), out, unlike or [])
    with warnings.catch_warnings(record=True, action="always", category=GraphgramWarning) as caught:
        picks = Collection(store).pick(n, unlike=unlike or None)
    for warning in caught or []:
        log.warning(warning.message)
    write_tables(place, [picks])
    closest = picks["similarity"][-1].as_py()
    nearest = "" if closest is None else f", none more than {closest:.3f} similar to an earlier one"
    print(f"{out}: {n:,} picked{nearest}")


@app.command(epilog="Example: graphgram split out --test 0.2 --out split.csv")
def split(
    store: options.StoreArgument,
    out: options.Out,
    test: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The test set's share of the graphs. By default, 0.2."),
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(
            metavar="K", help="Make this many cross-validation folds instead of a test set."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Another seed gives another split.")] = 0,
    as_json: options.Json = False,
    log_format: options.LogFormat = "text",
) -> None:
    """Split the graphs into training and test sets, or folds.

    Similar graphs are kept on the same side. It prints how similar the held-out graphs still are
    to the others.
    """
    from graphgram.serving.export.choice import check_table_output
    from graphgram.serving.jobs import split as job
    from graphgram.serving.output import write_tables

    objects, manifest = _open(store)
    place = check_table_output(objects, manifest, out)
    found = job.split(objects, manifest, test, folds, seed)
    write_tables(place, found.lines(objects, manifest))
    if as_json:
        print(json.dumps(found.leakage, indent=2))
    else:
        show([("written", out), *_split_rows(found.leakage, bool(folds))])


@app.command(epilog="Example: graphgram compare out k8")
def compare(
    store: options.StoreArgument,
    other: Annotated[
        str,
        typer.Argument(
            metavar="OTHER",
            help="Another store, or the name of an earlier clustering, as 'inspect' lists them. "
            "Either argument may be STORE@NAME.",
        ),
    ],
    as_json: options.Json = False,
    log_format: options.LogFormat = "text",
) -> None:
    """Compare two clusterings, or two collections.

    For the graphs that both sides have, it shows which clusters split or merged. It also counts
    the graphs that only one side has.
    """
    from graphgram.serving.jobs import compare as job

    first = job.Side.named(store)
    found = job.compare(first, job.Side.named(other, beside=first))
    if as_json:
        print(json.dumps(found, indent=2))
        return
    rows = [("first", found["first"]), ("second", found["second"])]
    if found["clusterings"]:
        rows += _clustering_rows(found["clusterings"])
    for own, another in [("first", "second"), ("second", "first")]:
        if found[f"only_in_{own}"]:
            rows += _lacking_rows(found[f"only_in_{own}"], own, another)
    if len(rows) == 2:
        rows.append(("graphs", "both have the same graphs, under different ids"))
    show(rows)


def _open(store: str) -> tuple["Objects", "CompleteManifest"]:
    from graphgram.config import Config
    from graphgram.serving.answers import open_store

    return open_store(Config(store=store))


def _split_rows(leakage: dict[str, Any], has_folds: bool) -> list[tuple[str, str]]:
    sizes = ", ".join(f"{name}: {size:,}" for name, size in leakage["sizes"].items())
    who, where = ("graphs", "in another fold") if has_folds else ("test graphs", "in training")
    shares = ", ".join(f"{share:.1%} at {level}" for level, share in leakage["share_at"].items())
    spread = f"median {leakage['median']:.3f}, greatest {leakage['greatest']:.3f}"
    return [
        ("parts", sizes),
        ("leakage", f"similarity of {leakage['checked']:,} {who} to the nearest {where}: {spread}"),
        ("", f"with a neighbour there: {shares}"),
    ]


def _clustering_rows(found: dict[str, Any]) -> list[tuple[str, str]]:
    counts = " and ".join(f"{count:,}" for count in found["clusters"])
    rows = [
        ("clusters", f"{counts}, with an ARI of {found['ari']:.3f} on {found['graphs']:,} graphs")
    ]
    for label, key, whose, link in [
        ("split", "splits", "first", "into"),
        ("merged", "merges", "second", "from"),
    ]:
        rows.append((label, f"{found[label]:,} of the {whose}'s clusters"))
        for entry in found[key][:_MOST_SHOWN]:
            pieces = ", ".join(f"{p['cluster']} ({p['graphs']:,})" for p in entry["pieces"])
            if entry["other_pieces"]:
                pieces += f" and {entry['other_pieces']:,} more"
            rows.append(("", f"{entry['cluster']} ({entry['size']:,} graphs) {link} {pieces}"))
    return rows


def _lacking_rows(found: dict[str, Any], own: str, other: str) -> list[tuple[str, str]]:
    counts = f"{found['graphs']:,} of the {own}'s {found['of']:,} graphs are not in the {other}"
    if not found["checked"]:
        return [("only", counts), ("", found["reason"])]
    novel = f"{found['novel']:,} of {found['checked']:,} checked have no analogue there"
    median = f"the median similarity to the nearest is {found['median_similarity']:.3f}"
    rows = [("only", counts), ("", f"{novel}; {median}")]
    for entry in found["novel_by_cluster"][:_MOST_SHOWN]:
        example = f"{entry['novel']:,} of those are in cluster {entry['cluster']}"
        rows.append(("", f"{example}, such as {entry['example']}"))
    return rows
