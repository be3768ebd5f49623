"""Prints two tables: scalar programs against CoDiPack, and how costs grow with size.

Each benchmark runs in a process of its own, whose peak memory is read when it ends.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from typing import NamedTuple


class Run(NamedTuple):
    seconds: float
    megabytes: float
    slope: float

    def time(self) -> str:
        return f"{self.seconds:.3g} s" if self.seconds > 0.999 else f"{self.seconds * 1e3:.3g} ms"


def measure(program: str, name: str) -> Run:
    flags = ["--benchmark_format=json", "--benchmark_min_time=0.03"]
    flags += [f"--benchmark_filter=^{name}$"]
    with subprocess.Popen([program, *flags], stdout=subprocess.PIPE) as process:
        assert process.stdout
        run = json.load(process.stdout)["benchmarks"][0]
        peak = os.wait4(process.pid, 0)[2].ru_maxrss / 1024
    return Run(run["real_time"] * 1e-9, peak, run.get("slope", 0))


def scalar_programs(program: str, names: list[str]) -> None:
    tasks = [name.removesuffix("/codipack") for name in names if name.endswith("/codipack")]
    if not tasks:
        print("CoDiPack was not found; give CMake its folder as CODIPACK_INCLUDE_DIR.")
        return
    print("| Program | CoDiPack | `gradient` | Its memory | Replayed | Checked | Not compiled |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    rows = []
    for task in tasks:
        interfaces = ["codipack", "eager", "replay", "checked", "uncompiled"]
        # They take turns, so that a busy spell of the machine does not fall on one of them.
        rounds: list[list[Run]] = []
        deadline = time.monotonic() + 20
        while len(rounds) < 4 or time.monotonic() < deadline:
            rounds.append([measure(program, f"{task}/{each}") for each in interfaces])
        peer, *ours = map(min, zip(*rounds))
        if any(abs(run.slope - peer.slope) > 1e-7 * abs(peer.slope) for run in ours):
            sys.exit(f"{task}: the gradients differ")
        row = [run.seconds / peer.seconds for run in ours]
        row.insert(1, ours[0].megabytes / peer.megabytes)
        rows.append(row)
        cells = " | ".join(f"{ratio:.2f}" for ratio in row)
        print(f"| {task} | {peer.time()} | {cells} |", flush=True)
    medians = " | ".join(f"{statistics.median(column):.2f}" for column in zip(*rows))
    print(f"| Median | | {medians} |")


def growth(program: str, names: list[str]) -> None:
    print("\n| Program | Size | Cost | With ten times the work |\n|---|--:|--:|--:|")
    names = [name for name in names if name.startswith("growth/")]
    for pair in zip(names[::2], names[1::2]):
        runs = [min(measure(program, name) for _ in range(3)) for name in pair]
        cells = " | ".join(f"{run.time()}, {run.megabytes:.0f} MB" for run in runs)
        _, case, interface, size = pair[0].split("/")
        print(f"| {case}, {interface} | {size} | {cells} |", flush=True)


def main() -> None:
    program = sys.argv[1]
    listed = subprocess.run([program, "--benchmark_list_tests"], capture_output=True, check=True)
    names = listed.stdout.decode().split()
    scalar_programs(program, names)
    growth(program, names)


if __name__ == "__main__":
    main()
