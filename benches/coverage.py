#!/usr/bin/env python3
"""How much of LLVM's loop code backedge and Csmith reach in the same CPU time, and what counting it costs.

    benches/coverage.py [--seconds 600] [--backedge target/release/backedge] [csmith] [plain] [guided] [cost]

The `csmith` part needs csmith and clang-22. Its time includes making the programs, as backedge's does.
"""
import argparse
import json
import os
import resource
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

PARTS = ["csmith", "plain", "guided", "cost"]


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def tree_seconds(pid: int | str) -> float:
    """The CPU time of a running process and all its descendants."""
    try:
        ticks = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11:15]
        children = [child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()]
    except OSError:
        return 0
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(map(tree_seconds, children))


def backedge(*words: str) -> dict[str, Any]:
    return json.loads(subprocess.run([args.backedge, *words, "--json"], stdout=subprocess.PIPE).stdout)


def fuzz_words(folder: Path, *more: str) -> list[str]:
    return ["fuzz", "--seed", str(args.seed), "--jobs", "1", "--no-reduce", "--out", str(folder), *more]


def csmith(folder: Path) -> None:
    def add_program(seed: int) -> None:
        source = subprocess.run(["csmith", "--seed", str(seed)], capture_output=True, cwd=folder, check=True).stdout
        unoptimised = ["-O3", "-Xclang", "-disable-llvm-passes", "-w", "-I/usr/include/csmith", "-S", "-emit-llvm"]
        subprocess.run(["clang-22", *unoptimised, "-xc", "-", "-o", folder / f"{seed}.ll"], input=source, check=True)

    def cover() -> dict[str, Any]:
        return backedge("cover", str(folder), "--passes", "default<O3>")

    # The first programs tell what share of the time LLVM will take.
    start, count = children_seconds(), 20
    for seed in range(count):
        add_program(seed)
    making = children_seconds() - start
    cover()
    trial = children_seconds() - start - making
    while children_seconds() - start - trial + count * trial / 20 < args.seconds:
        add_program(count)
        count += 1
    result = cover()
    print(f"csmith: {result['reached']} of {result['blocks']} blocks, {count} programs, {children_seconds() - start - trial:.0f} CPU-s")


def campaign(folder: Path, mode: str) -> None:
    start = children_seconds()
    with subprocess.Popen([args.backedge, *fuzz_words(folder, "--time", "100h", mode)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None and tree_seconds(run.pid) < args.seconds:
            time.sleep(0.5)
        run.send_signal(signal.SIGTERM)
    seconds, result = children_seconds() - start, backedge("cover", str(folder))
    print(f"fuzz {mode}: {result['reached']} of {result['blocks']} blocks, {result['cases']} cases, {seconds:.0f} CPU-s")


def guided(folder: Path) -> None:
    campaign(folder, "--guided")
    print(f"  its corpus alone, without the oracles' probes: {backedge('cover', str(folder), '--replay')['reached']}")


def cost(folder: Path) -> None:
    """Times the second half of a campaign, resumed so that the first half's blocks have no breakpoints."""
    seconds, signatures = {}, {}
    for mode in [], ["--coverage"]:
        out = folder / str(len(mode))
        backedge(*fuzz_words(out, "--cases", str(args.cases), *mode))
        start = children_seconds()
        result = backedge(*fuzz_words(out, "--cases", str(2 * args.cases), *mode))
        seconds[len(mode)] = children_seconds() - start
        signatures[len(mode)] = {(signature, found["count"]) for found in result["findings"] for signature in found["signatures"]}
    rates = [args.cases / seconds[covered] for covered in (0, 1)]
    print(f"cost: {rates[0]:.0f} cases per CPU-s without coverage, {rates[1]:.0f} with: {1 - rates[1] / rates[0]:.1%} fewer")
    print(f"  {len(signatures[0])} signatures; those that differ, or differ in count: {sorted(signatures[0] ^ signatures[1])}")


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("parts", nargs="*", default=PARTS)
parser.add_argument("--backedge", default="target/release/backedge")
parser.add_argument("--seconds", type=float, default=600)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--cases", type=int, default=4000, help="in each half of the `cost` part")
parser.add_argument("--keep", type=Path, help="leave the programs and campaigns in this folder")
args = parser.parse_args()
for part in args.parts:
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)).resolve() / part
        folder.mkdir(parents=True)
        {"csmith": csmith, "plain": lambda out: campaign(out, "--coverage"), "guided": guided, "cost": cost}[part](folder)
