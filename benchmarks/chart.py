"""Draws a race as a bar chart: python benchmarks/chart.py race.json > docs/race.svg

The file maps each workload to each system's `run_s`. A bar is the fastest peer's time over comp's.
"""

import json
import math
import sys
from html import escape
from pathlib import Path

LABELS, BARS, ROW, TOP = 190, 430, 22, 44
TICKS = (0.5, 1, 2, 4, 8, 16, 32, 64)


def position(ratio: float) -> float:
    return LABELS + BARS * math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])


def main() -> None:
    ratios = {
        name: min(cell["run_s"] for peer, cell in row.items() if peer != "comp" and "run_s" in cell)
        / row["comp"]["run_s"]
        for name, row in json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")).items()
    }
    width, bottom = LABELS + BARS + 50, TOP + ROW * len(ratios)
    size = f'width="{width}" height="{bottom + 28}"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">')
    print('<rect width="100%" height="100%" fill="white"/>')
    print('<text x="10" y="22" font-size="14">Speed of comp over the faster of XLA and IREE (log scale)</text>')
    for tick in TICKS:
        x, colour = position(tick), "#444" if tick == 1 else "#ddd"
        print(f'<path d="M{x:.0f} {TOP - 4}V{bottom}" stroke="{colour}"/>')
        print(f'<text x="{x:.0f}" y="{bottom + 16}" text-anchor="middle">{tick}x</text>')
    for row, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        y, (left, right) = TOP + ROW * row, sorted((position(1), position(ratio)))
        print(f'<text x="{LABELS - 8}" y="{y + 12}" text-anchor="end">{escape(name)}</text>')
        print(f'<rect x="{left:.0f}" y="{y}" width="{right - left:.0f}" height="{ROW - 6}" fill="#2b6cb0"/>')
        print(f'<text x="{right + 5:.0f}" y="{y + 12}">{ratio:.2f}x</text>')
    print("</svg>")


if __name__ == "__main__":
    main()
