#!/usr/bin/env python3
"""Draws the manual's plots with matplotlib, from `floods.py --trace` and `ladder.py --record`."""

import json
from pathlib import Path

import matplotlib.pyplot as plt

PLOTS = Path(__file__).resolve().parents[2] / "docs/plots"
COLOURS = {"unaided": "#d55e00", "guarded": "#0072b2"}


def results(name):
    return json.loads((PLOTS / f"{name}.json").read_text())


def draw_flood():
    [(container, result)] = results("flood").items()
    figure, axes = plt.subplots(figsize=(8, 3.4), layout="constrained")
    for side, trace in result["traces"].items():
        axes.plot(*zip(*trace, strict=True), color=COLOURS[side], label=side)
    axes.axhline(result["limit"], color="black", linestyle="dashed", linewidth=1, label="the limit")
    axes.set(title=f"One flood of native memory, {container}", xlabel="seconds", ylabel="MiB in use")
    axes.set(xlim=0, ylim=0)
    axes.legend(frameon=False)
    return figure


def draw_ladder():
    ladders = results("ladder")
    kinds = list(next(iter(ladders.values())))
    figure, panels = plt.subplots(1, len(kinds), figsize=(11, 3.8), sharey=True, layout="constrained")
    for kind, axes in zip(kinds, panels, strict=True):
        for shift, (side, colour) in zip((-0.2, 0.2), COLOURS.items(), strict=True):
            sizes = [ladder[kind][side] for ladder in ladders.values()]
            bars = axes.barh([row + shift for row in range(len(sizes))], sizes, 0.4, color=colour, label=side)
            axes.bar_label(bars, padding=2, fontsize=8)
        axes.set(xlabel=kind, xticks=[], xmargin=0.25)
    panels[0].set_yticks(range(len(ladders)), list(ladders))
    panels[0].invert_yaxis()
    figure.suptitle("The largest document that is parsed within each limit")
    figure.legend(*panels[0].get_legend_handles_labels(), frameon=False, loc="outside lower left", ncols=2)
    return figure


if __name__ == "__main__":
    plt.rcParams.update(
        {"svg.fonttype": "none", "svg.hashsalt": "plot", "axes.spines.top": False, "axes.spines.right": False}
    )
    for name, draw in (("flood", draw_flood), ("ladder", draw_ladder)):
        draw().savefig(PLOTS / f"{name}.svg", metadata={"Date": None})
