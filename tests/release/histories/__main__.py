"""Plays many random histories, and prints their totals and the shortest form of each kind of fault."""

import gc
import os
import sys
import tempfile
from argparse import ArgumentParser
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from tests.release.histories.table import STEPS, Table, seeds

_WHOLE = 250
"""One history in this many is a whole one."""


def main():
    parser = ArgumentParser(
        "python -m tests.release.histories",
        description=f"{__doc__} GPUPLANE_SEEDS=1-100 chooses the histories, of {STEPS} steps each.",
    )
    parser.add_argument("--replay", metavar="HISTORY", help="play only this history, as a failure prints it")
    parser.add_argument(
        "--whole", action="store_true", help="use the whole catalogue and a remote every time"
    )
    parser.add_argument("--no-shortcuts", action="store_true", help="start every engine as the command does")
    parser.add_argument("--without", metavar="MOVE", nargs="+", default=(), help="leave out these moves")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        table = Table(folder, None if options.no_shortcuts else _shortcuts(folder, stack), options.without)
        if options.replay:
            failure = table.replay(options.replay, is_whole=options.whole)
            print(failure or "No fault.")
            return bool(failure)
        faults = _play(table, options.whole)
        print(table.totals())
    print(f"Processor time: {sum(os.times()[:4]):.0f} s")
    print(f"Faults: {dict(faults) or 'none'}")
    return bool(faults)


def _shortcuts(folder, stack):
    # Imported here because it needs the inner modules of this very version of gpuplane.
    from tests.release.histories.shortcuts import Shortcuts

    return Shortcuts(folder, stack)


def _play(table, is_whole):
    faults = Counter()
    gc.set_threshold(200_000, 50, 50)
    for seed in seeds():
        if failure := table.play(seed, is_whole=is_whole or seed % _WHOLE == 0):
            faults[failure.fault.kind] += 1
            if faults[failure.fault.kind] == 1:
                print(f"Seed {seed}: {table.shortened(failure)}\n", flush=True)
            else:
                print(f"Seed {seed}: {failure.fault.kind}\n", flush=True)
        # What is kept for later histories would otherwise be searched for cycles again and again.
        gc.collect()
        gc.freeze()
    return faults


sys.exit(main())
