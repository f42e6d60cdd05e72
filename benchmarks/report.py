"""The table and the chart that docs/performance.md shows."""

from dataclasses import dataclass, field

from matplotlib.figure import Figure

HEADINGS = [
    "Job",
    "seqdice",
    "Peer",
    "Its time",
    "Ratio",
    "1 thread",
    "Portable",
    "Memory",
    "Growth",
]


@dataclass
class Race:
    job: str
    seconds: float
    peer: str
    peer_seconds: float | None = None
    one_thread: float | None = None
    portable: float | None = None
    megabytes: float | None = None
    growth: float | None = None

    @property
    def ratio(self):
        return self.peer_seconds and self.peer_seconds / self.seconds

    def cells(self):
        def show(value, form="{:.3g} s"):
            return "" if value is None else form.format(value)

        versus = [show(self.peer_seconds) or "skipped", show(self.ratio, "**{:.1f}×**")]
        alone = [show(self.one_thread), show(self.portable), show(self.megabytes, "{:,.0f} MB")]
        return [
            self.job,
            show(self.seconds),
            self.peer,
            *versus,
            *alone,
            show(self.growth, "{:.1f}×"),
        ]


@dataclass
class Results:
    races: list[Race] = field(default_factory=list)
    notes: list[tuple[str, str]] = field(default_factory=list)

    def write(self, folder):
        text = _table(HEADINGS, map(Race.cells, self.races))
        text += "\n" + _table(["Whole process", "Measured"], self.notes)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "performance.md").write_text(text)
        if races := [race for race in self.races if race.ratio]:
            _chart(races).savefig(folder / "performance.png", dpi=110)
        return f"{text}\nThe table and its chart are in {folder}."


def _table(headings, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [headings, ["---"] * len(headings), *rows])


def _chart(races):
    figure = Figure(figsize=(10, 0.9 + 0.25 * len(races)), layout="constrained")
    axes, ratios = figure.subplots(), [race.ratio for race in races]
    labels = [f"{race.job}  vs {race.peer}".replace("`", "").replace("*", "") for race in races]
    colours = ["#2a6f97" if ratio >= 1 else "#c8553d" for ratio in ratios]
    bars = axes.barh(labels, [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.1f}×" for ratio in ratios], padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="the peer's time / seqdice's")
    axes.set(xlim=(min(1, *ratios) / 2, 2 * max(1, *ratios)), ylim=(len(races) - 0.4, -0.6))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.xaxis.set_minor_formatter("")
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    return figure
