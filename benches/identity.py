#!/usr/bin/env python3
"""Measures whether one folder is one bug, and whether a new bug can pass as known.

usage: identity.py BACKEDGE mutants LAB [CASES [SITE...]]
       identity.py BACKEDGE stock DIR [CASES [FUZZ OPTIONS]]
       identity.py BACKEDGE known DIR [--llvm LLVM]

`mutants`: each fault of mutants/mutants.tsv is one root cause. A campaign runs on the lab build with that
fault switched on, and is given the folders of the same campaign without it as --known.
`stock`: two campaigns with fresh seeds run in DIR, the second with the first as --known. Its new errors
are listed, to be read.
`known`: each error in DIR is a real bug, and is held against all the others. It is taken for another
if each of its cases is.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent / "mutants"))
import lab  # noqa: E402

Json = dict[str, Any]


def run(backedge: str, *arguments: object, mutant: int | None = None) -> Json:
    switch = {} if mutant is None else {"LAB_MUTANT": str(mutant)}
    command = [backedge, *map(str, arguments), "--json"]
    ran = subprocess.run(command, capture_output=True, text=True, env=os.environ | switch)
    return json.loads(ran.stdout) if ran.stdout else sys.exit(ran.stderr)


def state(out: Path) -> Json:
    return json.loads((out / "campaign.json").read_text())["runs"][0]


def failing_cases(out: Path) -> Counter[str]:
    return Counter({signature: seen["count"] for signature, seen in state(out)["signatures"].items()})


def mutants(backedge: str, build: str, cases: str = "1000", *sites: str) -> None:
    folders: list[int] = []
    hidden: list[int] = []
    with tempfile.TemporaryDirectory() as scratch:
        for mutant in (it for it in lab.mutants() if not sites or str(it.site) in sites):
            own, out = Path(scratch, mutant.passes), Path(scratch, str(mutant.site))
            fuzz = ["fuzz", "--llvm", build, "--passes", mutant.passes, "--seed", 1, "--cases", cases, "--jobs", 1]
            if not own.exists():
                run(backedge, *fuzz, "--out", own)
            found = run(backedge, *fuzz, "--out", out, "--known", own, mutant=mutant.site)["findings"]
            more = (failing_cases(out) - failing_cases(own)).total()
            # A folder is the mutant's if the build without it passes a reproducer there.
            replays = run(backedge, "replay", out, "--llvm", build)["replays"] if found else []
            cured = [Path(it["dir"]) for it in replays if it["results"][0]["status"] == "passes"]
            its = [it for it in found if any(path.is_relative_to(it["dir"]) for path in cured)]
            new = sum(not it["known"] for it in its)
            is_hidden = new < len(its) or (more > 0 and new == 0)
            folders += [new] if more or its else []
            hidden += [mutant.site] if is_hidden else []
            print(f"{mutant.site:4} {mutant.passes:46} {more:4} more failing cases, {new} new folders"
                  f"{', HIDDEN' if is_hidden else ''}", flush=True)
    print(f"{len(folders)} seen, {len(hidden)} hidden, {sum(folders) / max(len(folders), 1):.2f} folders each")
    sys.exit(bool(hidden))


def stock(backedge: str, folder: str, cases: str = "60000", *options: str) -> None:
    first, second = Path(folder, "first"), Path(folder, "second")
    fuzz = ["fuzz", "--cases", cases, "--jobs", 1, *options]
    run(backedge, *fuzz, "--out", first)
    summary = run(backedge, *fuzz, "--out", second, "--known", first)
    errors = [it for it in summary["findings"] if it["severity"] == "error"]
    for it in (it for it in errors if not it["known"]):
        print(it["dir"], f"(similar to {it['similar_to']})" if it["similar_to"] else "")
    share = summary["identity_seconds"] / state(second)["seconds"]
    print("seeds:", state(first)["seed"], state(second)["seed"])
    print(f"{sum(not it['known'] for it in errors)} of {len(errors)} errors are new; identity took {share:.1%} of the time")


def known(backedge: str, folder: str, *options: str) -> None:
    hidden = 0
    with tempfile.TemporaryDirectory() as scratch:
        others, alone = Path(scratch, "others"), Path(scratch, "alone")
        shutil.copytree(folder, others)
        replays = run(backedge, "replay", others, *options)["replays"]
        failing = {Path(it["dir"]).relative_to(others).parts[0] for it in replays if it["results"][0]["status"] == "fails"}
        errors = [it for it in sorted(failing) if json.loads((others / it / "finding.json").read_text())["severity"] == "error"]
        for name in errors:
            alone.mkdir()
            (others / name).rename(alone / name)
            merge = ["merge", alone, "--out", Path(scratch, name), "--no-built-in", "--known", others]
            [row] = run(backedge, *merge, *options)["findings"]
            if row["known"]:
                hidden += 1
                print(name, "is taken for", row["known_as"]["folder"], flush=True)
            (alone / name).rename(others / name)
            shutil.rmtree(alone)
    print(f"{hidden} of {len(errors)} errors are taken for another")


if __name__ == "__main__":
    parts = {"mutants": mutants, "stock": stock, "known": known}
    if len(sys.argv) < 4 or sys.argv[2] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[2]](sys.argv[1], *sys.argv[3:])
