"""Measures steadfit beside its peers, and prints Markdown tables."""

import argparse
import os
import signal
import sys
from dataclasses import replace
from fnmatch import fnmatch
from itertools import groupby

from bench import machine, publish, search
from bench.datasets import MissingDataError
from bench.suites import Result, Row, Timed, all_rows, truth


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", help="suites or rows, such as exact or 'exact/hinge-*' (default: all)")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for every contender")
    add("--samples", type=int, default=truth.SAMPLES, help="for each setting of the suite truth")
    add("--search-again", action="store_true", help="forget which peers were fastest")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--list", action="store_true", help="name the rows")
    mode("--prepare", action="store_true", help="only cache the data and search the peers")
    mode("--ours", action="store_true", help="only time steadfit")
    mode("--publish", action="store_true", help="write the last results into the manual")
    return parser.parse_args()


def select(patterns: list[str]) -> dict[str, Row]:
    rows = all_rows()
    chosen: dict[str, Row] = {}
    for pattern in patterns or ["*"]:
        names = [name for name in rows if fnmatch(name, pattern) or name.startswith(f"{pattern}/")]
        if not names:
            sys.exit(f"no row matches {pattern}; the rows are {', '.join(rows)}")
        chosen |= {name: rows[name] for name in names}
    return chosen


def run_row(name: str, row: Row, arguments: argparse.Namespace) -> Result | None:
    if isinstance(row, truth.Study):
        row = replace(row, samples=arguments.samples)
    if arguments.ours:
        if isinstance(row, Timed):
            timing = row.time_ours()
            serial = f", {timing.serial_share:.0%} serial" if timing.serial_share else ""
            print(
                f"{name}: {timing}, {timing.megabytes} MB, gap {timing.gap:.0e}{serial}", flush=True
            )
        return None
    print(name, file=sys.stderr)
    row.prepare()
    return None if arguments.prepare else row.compare()


def main() -> None:
    arguments = parse_arguments()
    rows = select(arguments.rows)
    if arguments.list:
        print("\n".join(rows))
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that workers are stopped too
    machine.use_threads(arguments.threads)
    if arguments.publish:
        publish.publish(list(rows), machine.describe())
        return
    if arguments.search_again:
        search.CACHE.unlink(missing_ok=True)
    results = []
    for name, row in rows.items():
        try:
            if result := run_row(name, row, arguments):
                results.append(result)
                publish.record(name, result)
        except MissingDataError as error:
            print(f"{name}: skipped, because {error}", file=sys.stderr)
    for header, lines in groupby(results, lambda result: result.header):
        print(header, *lines, "", sep="\n")
    if results:
        print(machine.describe())


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
