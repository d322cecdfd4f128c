#!/usr/bin/env python3
"""Cases per CPU-second: backedge beside a hand-written shell loop and beside Csmith, in one run.

Usage: benches/throughput.py [BACKEDGE] [CASES]
Needs opt-22, lli-22, clang-22, csmith and libcsmith-dev. CPU time includes every child process.
"""

import ctypes
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable, TypeVar

T = TypeVar("T")
PROJECT = Path(__file__).resolve().parent.parent
NEST = PROJECT / "tests/data/triggers/loop-flatten.ll"
SHELL_PASSES = "loop-mssa(loop-rotate,licm),loop(indvars,loop-deletion),loop-unroll"
# What both sides count as a loop pass. The canonicalisers, which change nearly every loop, are left out.
LOOP_PASS = re.compile(r"loop(?!-?simplify(pass)?$)|^l?n?icm|indvar|irce|canon.*freeze", re.IGNORECASE)
CSMITH_PROGRAMS = 100
PR_SET_CHILD_SUBREAPER = 36


def cpu_seconds(work: Callable[[], T]) -> tuple[T, float]:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    result = work()
    # Workers that their parent did not wait for are ours now, and their time counts too.
    try:
        while True:
            os.wait()
    except ChildProcessError:
        return result, used() - before


def run(*command: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, errors="replace")


def shell_loop(folder: Path, rounds: int) -> None:
    for _ in range(rounds):
        before = run("lli-22", NEST).returncode
        run("opt-22", f"-passes={SHELL_PASSES}", NEST, "-S", "-o", folder / "after.ll").check_returncode()
        assert run("lli-22", folder / "after.ll").returncode == before


def csmith_loop(folder: Path, programs: int) -> None:
    for seed in range(programs):
        source, module = folder / f"{seed}.c", folder / f"{seed}.ll"
        subprocess.run(["csmith", "--seed", str(seed), "-o", source], cwd=folder, check=True)
        clang = ["clang-22", "-w", "-O3", "-Xclang", "-disable-llvm-passes", "-I/usr/include/csmith"]
        run(*clang, "-S", "-emit-llvm", source, "-o", module).check_returncode()
        run("opt-22", "-passes=default<O3>", module, "-disable-output").check_returncode()


def csmith_changes(folder: Path) -> int:
    """Counted in a second, untimed run, since the printing is no part of using Csmith."""
    changes = 0
    for module in folder.glob("[0-9]*.ll"):
        log = run("opt-22", "-passes=default<O3>", "-print-changed=quiet", module, "-disable-output").stderr
        changes += sum(1 for name in re.findall(r"\*\*\* IR (?:Dump|Pass) (?:After )?(\w+)", log) if LOOP_PASS.search(name))
    return changes


def fuzz(backedge: str, out: Path, cases: int, *more: str) -> tuple[float, float]:
    """Cases, and loop-pass executions that changed the IR, per CPU-second."""
    command = [backedge, "fuzz", "--no-reduce", "--seed", "1", "--jobs", "1", "--json", "--cases", cases]
    ran, seconds = cpu_seconds(lambda: run(*command, "--out", out, *more))
    ran.check_returncode()
    passes = json.loads(ran.stdout)["passes"]
    return cases / seconds, sum(count["changed"] for name, count in passes.items() if LOOP_PASS.search(name)) / seconds


def main() -> None:
    backedge = sys.argv[1] if len(sys.argv) > 1 else str(PROJECT / "target/release/backedge")
    cases = int(sys.argv[2]) if len(sys.argv) > 2 else 20000
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    opt = os.path.realpath(run("sh", "-c", "command -v opt-22").stdout.strip())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shell = 40 / cpu_seconds(lambda: shell_loop(folder, 40))[1]
        seconds = cpu_seconds(lambda: csmith_loop(folder, CSMITH_PROGRAMS))[1]
        csmith = csmith_changes(folder) / seconds
        print(f"shell loop: {shell:.1f} cases per CPU-second")
        print(f"Csmith: {CSMITH_PROGRAMS / seconds:.1f} programs and {csmith:.0f} changes by loop passes per CPU-second")
        for path, count, more in [("library", cases, []), ("opt", cases // 10, ["--llvm", opt])]:
            rate, changes = fuzz(backedge, folder / path, count, *more)
            print(
                f"backedge, {path}: {rate:.1f} cases per CPU-second ({rate / shell:.1f} times the shell loop), "
                f"{changes:.0f} changes ({changes / csmith:.1f} times Csmith)"
            )


if __name__ == "__main__":
    main()
