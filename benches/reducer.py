#!/usr/bin/env python3
"""Sets `backedge reduce` beside `llvm-reduce` on the unreduced cases of stored findings.

usage: benches/reducer.py [--backedge PATH] [--llvm 22] FINDING_DIR...

Each folder must hold a crash or a miscompile. Both reducers start from its `original.ll` and the pipeline
on its RUN line. CPU time includes child processes; size counts the instructions outside `@main`.

llvm-reduce's test asks what backedge's predicate asks, through the cheapest commands that can tell:
  crash       opt dies inside the same pass, or its adaptor
  miscompile  the source runs to a defined end, and opt's output ends otherwise
That leaves out whether a crashing source is defined, and which pass miscompiles, both in its favour.
"""

import argparse
import json
import re
import resource
import shlex
import subprocess
import tempfile
from pathlib import Path

# CPU seconds, tests, and the size left.
Reduction = tuple[float, int, int]

CRASH = """#!/bin/sh
echo >> {runs}
timeout 2 {opt} -disable-output "$1" 2>&1 | grep 'Running pass' | tail -n 1 | grep -qF {culprit}
"""

MISCOMPILE = """#!/bin/sh
echo >> {runs}
before=$({backedge} run "$1" --fuel 200000 2>/dev/null) || exit 1
timeout 2 {opt} -S "$1" -o {output} 2>/dev/null || exit 1
[ "$({backedge} run {output} --fuel 2000000 2>/dev/null)" != "$before" ]
"""


def cpu_seconds(command: list[str | Path], check: bool = False) -> tuple[float, subprocess.CompletedProcess[str]]:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = used()
    done = subprocess.run(command, capture_output=True, text=True, check=check)
    return used() - start, done


def size(path: Path) -> int:
    bodies = re.findall(r"^define [^\n]*?@([^(]+)\(.*?\n(.*?)^}", path.read_text(), re.M | re.S)
    kept = [body for name, body in bodies if name not in ("main", "backedge.digest")]
    return sum(len(re.findall(r"^  [^ \];#]", body, re.M)) for body in kept)


def compare(folder: Path, backedge: Path, llvm: str, scratch: Path) -> tuple[int, Reduction, Reduction]:
    finding = json.loads((folder / "finding.json").read_text())
    original = (folder / "original.ll").resolve()
    words = shlex.split(original.read_text().splitlines()[0].removeprefix("; RUN: opt"))
    opt = [f"opt-{llvm}"] + [word for word in words if word not in ("-S", "-disable-output", "%s")]

    ours, done = cpu_seconds(
        [backedge, "reduce", original, "--kind", finding["kind"], "--llvm", llvm, "--out", scratch, "--json"]
    )
    summary = json.loads(done.stdout)
    reduced = Path(summary["findings"][0]["dir"]) / "input.ll"

    test, runs, output = scratch / "test.sh", scratch / "runs", scratch / "reduced.ll"
    fields = dict(backedge=backedge, runs=runs, output=scratch / "output.ll", culprit=finding["pass"])
    template = {"crash": CRASH, "miscompile": MISCOMPILE}[finding["kind"]]
    test.write_text(template.format(opt=shlex.join(opt), **{k: shlex.quote(str(v)) for k, v in fields.items()}))
    test.chmod(0o755)
    # Inlining would move the kernel into `@main`, where its size is not counted.
    command = [f"llvm-reduce-{llvm}", "--skip-delta-passes=inline-call-sites", f"--test={test}", "-o", output, original]
    theirs, _ = cpu_seconds(command, check=True)
    tested = len(runs.read_text())
    return size(original), (ours, summary["candidates"], size(reduced)), (theirs, tested, size(output))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--backedge", type=Path, default="target/release/backedge")
    parser.add_argument("--llvm", default="22")
    args = parser.parse_args()
    print("| Finding | Instructions | backedge: CPU s, tests, size | llvm-reduce: CPU s, tests, size | CPU | Size |")
    print("|---|---|---|---|---|---|")
    for folder in args.folders:
        with tempfile.TemporaryDirectory() as scratch:
            start, ours, theirs = compare(folder, args.backedge.resolve(), args.llvm, Path(scratch))
        cells = [f"{cpu:.1f}, {tests}, {end}" for cpu, tests, end in (ours, theirs)]
        ratios = f"{ours[0] / theirs[0]:.3f} | {ours[2] / max(theirs[2], 1):.2f}"
        print(f"| {folder.name} | {start} | {cells[0]} | {cells[1]} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
