"""Print the papers' tables as Markdown. Fails if a target is missed.

Each job's result is kept in --out, so repeating the command resumes it. Delete that folder after
changing the code.
"""

import argparse
import sys
from pathlib import Path

from reproduction import mmd_paper, networks, slides
from reproduction.jobs import run_jobs

PARTS = {"slides": slides, "mmd": mmd_paper, "networks": networks}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("reproduction.out"))
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    parser.add_argument(
        "--datasets", nargs="+", help="Leave out the others, and the targets that need them."
    )
    arguments = parser.parse_args()

    missed = []
    for name in arguments.only:
        part = PARTS[name]
        jobs = list(part.jobs())
        if arguments.datasets:
            jobs = [job for job in jobs if job.dataset in arguments.datasets]
        rows = run_jobs(jobs, arguments.out)
        if rows:
            print(*part.tables(rows), sep="\n\n", end="\n\n", flush=True)
            missed += part.missed_targets(rows)
    if missed:
        sys.exit("\n".join(missed))


if __name__ == "__main__":
    main()
