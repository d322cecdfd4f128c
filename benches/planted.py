#!/usr/bin/env python3
"""Fuzzes each pass of tests/plugin/faults.cpp, and says whether its planted fault was found.

usage: planted.py BACKEDGE PLUGIN.so [FUZZ OPTIONS, by default --time 20s]
With ONLY=a,b in the environment, just the pipelines that hold one of these words.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

EXPECTED = Path(__file__).parent.parent / "tests/plugin/expected.txt"


def main(backedge: str, plugin: str, *options: str) -> None:
    rows = [line.split() for line in EXPECTED.read_text().splitlines() if line and line[0] != "#"]
    only = os.environ.get("ONLY", "").split(",")
    failures = 0
    for passes, kind, culprit in (row for row in rows if any(word in row[0] for word in only)):
        start = resource.getrusage(resource.RUSAGE_CHILDREN)
        with tempfile.TemporaryDirectory() as out:
            command = [backedge, "fuzz", "--json", "--plugin", plugin, "--passes", passes, "--out", out]
            ran = subprocess.run([*command, *(options or ["--time", "20s"])], capture_output=True, text=True)
        end = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = end.ru_utime + end.ru_stime - start.ru_utime - start.ru_stime
        if not ran.stdout:
            sys.exit(ran.stderr)
        summary = json.loads(ran.stdout)
        hits = sum(it["count"] for it in summary["findings"] if (it["kind"], it["pass"]) == (kind, culprit))
        others = {f"{it['kind']}:{it['pass']}" for it in summary["findings"]} - {f"{kind}:{culprit}"}
        good = (hits > 0 or kind == "-") and not any(":Sound" in it for it in others)
        failures += not good
        print(f"{'ok  ' if good else 'FAIL'} {passes:50} {kind:17} {hits:4} of {summary['cases']:4} cases,"
              f" {summary['harness_errors']} errors, {seconds:4.1f} CPU-s {' '.join(sorted(others))}", flush=True)
    sys.exit(failures > 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
