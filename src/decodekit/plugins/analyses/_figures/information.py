"""Fisher information against the size of the population."""

from collections.abc import Iterator

from matplotlib.ticker import MaxNLocator

from decodekit import Plot, Results
from decodekit.drawing import PALETTE, first_panels, panels, split
from decodekit.plugins.analyses._figures.lines import by_analysis

FITS = {"limited": (PALETTE[1], "--"), "unlimited": ("grey", ":")}


def draw(results: Results) -> Iterator[Plot]:
    for label, table in by_analysis(results, "information_scaling"):
        steps = ["delta"] if "delta" in table and table["delta"].nunique() > 1 else []
        parts, note = first_panels(split(table, results.varying(table) + steps))
        size = (5.0, 3.4) if len(parts) == 1 else (3.2, 2.7)
        figure, all_axes = panels(len(parts), size, sharey=True)
        for axes, (title, part) in zip(all_axes, parts, strict=True):
            sizes, mean, sd = part["n_channels"], part["information"], part["sd"]
            axes.fill_between(sizes, mean - sd, mean + sd, color=PALETTE[0], alpha=0.2, linewidth=0)
            axes.plot(sizes, mean, ".-" if len(part) < 20 else "-", c=PALETTE[0], label="measured")
            for name, (colour, dashes) in FITS.items():
                axes.plot(sizes, part[name], dashes, color=colour, label=f"{name} fit")
            of_angles = "delta" in part and part["delta"].notna().all()
            unit = "rad⁻²" if of_angles else "squared discriminability"
            axes.set(title=title, xlabel="Channels", ylabel=f"Information ({unit})")
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        all_axes[0].legend(loc="upper left")
        caption = (
            f"{label}: bias-corrected linear Fisher information, as mean and SD over pairs of "
            "classes and random orders of the channels. A curve ends at the most channels that its "
            f"trials can support.{note}"
        )
        yield Plot(f"information-{label}", caption, figure)
