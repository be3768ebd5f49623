"""Runs the benchmarks and the installed peers in turn, and prints the table of ratios.

Every figure is the best of several rounds, and each peer gets the better of one core and all.
"""

import argparse
import importlib.util
import json
import os
import random
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).parent
Times = dict[str, float]

# What is compared, our benchmark, and the peers' of which the fastest counts.
LARGE = ["tabular", "surrogate", "pinn", "fashion", "lenet", "gru", "transformer"]
ROWS = [
    ("seeds, training loop", "seeds/fit", ["seeds/hand_loops"]),
    *[
        (f"{name}, {label}", f"{name}/{interface}", [f"{name}/jax", f"{name}/torch"])
        for name in LARGE
        for label, interface in [("compiled", "compiled"), ("training loop", "fit")]
    ],
    *[(f"{name}, eager", f"{name}/eager", [f"{name}/torch"]) for name in ["seeds", *LARGE]],
    *[
        (f"product of {size}, {way}", f"product_{size}/{way}", [f"product_{size}/torch"])
        for size in [512, 2048]
        for way in ["compiled", "eager"]
    ],
    ("Rosenbrock, eager", "rosenbrock_1000/eager", ["rosenbrock_1000/adolc_eager"]),
    ("Rosenbrock, replayed", "rosenbrock_1000/replay", ["rosenbrock_1000/adolc_replay"]),
    ("one prediction", "predict_row/f32", ["predict_row/fann"]),
    ("a user's op", "op/softplus_by_user/100", ["op/softplus/100"]),
]
PEER_NAMES = {
    "jax": "JAX",
    "torch": "PyTorch",
    "hand_loops": "hand-written loops",
    "fann": "FANN",
    "adolc_eager": "ADOL-C",
    "adolc_replay": "ADOL-C",
    "100": "the same, built in",
}


class Peer:
    """A framework, kept running so that it compiles each workload once."""

    def __init__(self, framework: str) -> None:
        self.framework = framework
        self.workers = [
            subprocess.Popen(
                [sys.executable, str(HERE / "peer.py"), framework, str(cores)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            for cores in sorted({1, len(os.sched_getaffinity(0))})
        ]

    def time(self, workload: str, on_one_core: bool = False) -> Times:
        times = []
        for worker in self.workers[: 1 if on_one_core else None]:
            assert worker.stdin and worker.stdout
            print(workload, file=worker.stdin, flush=True)
            times.append(float(worker.stdout.readline()))
        return {f"{workload.split()[0]}/{self.framework}": min(times)}


def time_natively(program: str, names: list[str], *workloads: str) -> Times:
    flags = ["--benchmark_format=json", "--benchmark_min_time=0.2"]
    pattern = f"--benchmark_filter=^({'|'.join(names)})(/real_time)?$"
    output = subprocess.run([program, *flags, pattern, *workloads], capture_output=True, check=True)
    return {
        run["name"].removesuffix("/real_time"): run.get("step", run["real_time"] * 1e-9)
        for run in json.loads(output.stdout)["benchmarks"]
    }


def random_workload(index: int, seed: int) -> str:
    draw = random.Random(seed * 1000 + index)
    if index % 3 == 2:
        kind, widths, lengths, batches = draw.choice(
            [
                ("lenet", [3, 8, 12, 20], [16, 20, 32, 36], [9, 32, 50, 100]),
                ("gru", [12, 24, 50, 96], [15, 40, 130], [5, 20, 64, 100]),
                ("transformer", [32, 48, 80, 128], [10, 24, 50, 96], [3, 8, 20]),
            ]
        )
        sizes_text = f"{kind}:{draw.choice(widths)},{draw.choice(lengths)}"
        return f"shape{index} {sizes_text} relu cross_entropy adam f32 {draw.choice(batches)} 4"
    loss = draw.choice(["cross_entropy", "cross_entropy", "mse", "mse", "curvature"])
    activation = draw.choice(["relu", "tanh", "sigmoid", "softplus", "silu", "gelu", "elu", "mish"])
    hidden = [draw.choice([8, 13, 20, 32, 50, 64, 100, 200]) for _ in range(draw.randint(1, 4))]
    sizes = [draw.choice([2, 5, 11, 30, 75, 300]), *hidden, draw.choice([2, 3, 7, 10, 26])]
    if loss == "curvature":
        sizes, activation = [1, *hidden, 1], draw.choice(["tanh", "softplus", "silu"])
    batch = draw.choice([7, 16, 31, 50, 100, 129, 500, 2000])
    optimizer, dtype = draw.choice(["adam", "adam", "sgd"]), draw.choice(["f32", "f32", "f64"])
    sizes_text = ",".join(map(str, sizes))
    return f"shape{index} {sizes_text} {activation} {loss} {optimizer} {dtype} {batch} {max(1, 2000 // batch)}"


def duration(seconds: float) -> str:
    unit, size = next(
        pair for pair in [("ms", 1e-3), ("µs", 1e-6), ("ns", 0)] if seconds >= pair[1]
    )
    return f"{float(f'{seconds / (size or 1e-9):.3g}'):g} {unit}"


def write_chart(path: Path, speedups: list[tuple[str, float]]) -> None:
    unit, left, height = 330 / max(s for _, s in speedups), 330, 24 * len(speedups) + 30
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 {height}" width="720">',
        "<style>text { font: 13px sans-serif }</style>",
        '<rect width="100%" height="100%" fill="#fff"/>',
    ]
    for i, (label, speedup) in enumerate(speedups):
        y = 24 * i + 6
        parts.append(
            f'<text x="{left - 8}" y="{y + 14}" text-anchor="end">{label}</text>'
            f'<rect x="{left}" y="{y}" width="{speedup * unit:.0f}" height="18" fill="#3b76af"/>'
            f'<text x="{left + speedup * unit + 5:.0f}" y="{y + 14}">{speedup:.1f}x</text>'
        )
    parts.append(
        f'<path d="M{left + unit:.0f} 0V{height - 22}" stroke="#000" stroke-dasharray="3"/>'
        f'<text x="{left + unit:.0f}" y="{height - 8}" text-anchor="middle">the peer\'s speed</text></svg>\n'
    )
    path.write_text("\n".join(parts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built tapegrad_bench")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sweep", type=int, default=0, help="time this many random shapes instead")
    parser.add_argument("--seed", type=int, default=0, help="of the random shapes")
    parser.add_argument("--chart", type=Path, help="write an SVG chart here")
    args = parser.parse_args()
    peers = [Peer(name) for name in ["jax", "torch"] if importlib.util.find_spec(name)]
    best: Times = defaultdict(lambda: float("inf"))

    def keep(times: Times) -> None:
        for name, seconds in times.items():
            best[name] = min(best[name], seconds)

    if args.sweep:
        if not peers:
            sys.exit("the sweep needs a Python that has JAX or PyTorch")
        ratios = []
        for workload in (random_workload(i, args.seed) for i in range(args.sweep)):
            name = workload.split()[0]
            for _ in range(args.rounds):
                keep(time_natively(args.program, [f"{name}/compiled"], workload))
                for peer in peers:
                    keep(peer.time(workload))
            ours = best[f"{name}/compiled"]
            theirs = min(best[f"{name}/{peer.framework}"] for peer in peers)
            ratios.append(ours / theirs)
            print(
                f"{ratios[-1]:.2f}  {duration(ours):>9} {duration(theirs):>9}  {workload}",
                flush=True,
            )
        print(
            f"Against the faster peer: median {statistics.median(ratios):.2f}, worst {max(ratios):.2f}"
        )
        return

    workloads = {
        line.split()[0]: line for line in (HERE / "workloads.txt").read_text().splitlines()
    }
    names = sorted({name for row in ROWS for name in [row[1], *row[2]]})
    for _ in range(args.rounds):
        for group in sorted({name.split("/")[0] for name in names}):
            keep(time_natively(args.program, [n for n in names if n.startswith(group + "/")]))
            for peer in peers if group in workloads else []:
                keep(peer.time(workloads[group]))
            for peer in peers if group.startswith("product_") else []:
                keep(peer.time(group, on_one_core=True) if peer.framework == "torch" else {})

    print("| Workload | tapegrad | Peer | Its time | Ratio |\n|---|--:|---|--:|--:|")
    speedups = []
    for label, mine, others in (row for row in ROWS if row[1] in best):
        other = min(others, key=lambda name: best.get(name, float("inf")))
        peer_name = PEER_NAMES[other.split("/")[-1]]
        figures = "not installed | "
        if other in best:
            figures = f"{duration(best[other])} | {best[mine] / best[other]:.2f}"
            if mine == "seeds/fit" or mine in [f"{name}/compiled" for name in LARGE]:
                speedups.append((f"{label}, against {peer_name}", best[other] / best[mine]))
        print(f"| {label} | {duration(best[mine])} | {peer_name} | {figures} |")
    if args.chart:
        write_chart(args.chart, speedups)


if __name__ == "__main__":
    main()
