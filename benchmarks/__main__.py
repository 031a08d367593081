"""Print the performance table: `python -m benchmarks [AREA ...] [--size small usual large]`."""

import argparse
import compileall
import importlib
from pathlib import Path

from benchmarks.harness import ROOT, SIZES, Row, Timing

AREAS = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))


def cost(timing: Timing) -> str:
    clock = f"{timing.seconds * 1000:.3g} ms" if timing.seconds < 0.9995 else f"{timing.seconds:.3g} s"
    return clock + (f", {timing.megabytes:.0f} MB" if timing.megabytes else "")


def line(row: Row) -> str:
    peer = f"{row.peer_name}: {cost(row.peer)}" if row.peer else ""
    ratio = f"**{row.peer.seconds / row.ours.seconds:.1f}x**" if row.peer else ""
    return f"| {row.work} | {row.size} | {cost(row.ours)} | {peer} | {ratio} | {row.remark} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", default=AREAS, help=f"any of: {' '.join(AREAS)}")
    parser.add_argument("--size", nargs="+", choices=SIZES, default=SIZES)
    args = parser.parse_args()
    compileall.compile_dir(ROOT / "earwitness", quiet=1)  # as pip did for the peers
    for area in args.areas:
        module = importlib.import_module(f"benchmarks.bench_{area}")
        print(f"\n### {area}\n\n| Work | Input | Earwitness | Peer | Ratio | Remark |\n{'|---' * 6}|")
        for size in args.size:
            for row in module.rows(size):
                print(line(row), flush=True)


if __name__ == "__main__":
    main()
