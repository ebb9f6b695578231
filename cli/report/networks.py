"""The figures on a run of the neural matcher."""

from markupsafe import Markup
from matplotlib.ticker import LogLocator, PercentFormatter

from cli.output.networks import Summary
from cli.report.svg import create_figure, render_svg

SCORES = {"search": "validation", "held_out": "held out", "held_out_noisy": "held out, in noise"}


def plot_size_front(summary: Summary) -> Markup:
    """Plot accuracy against bytes for the front of `summary`, and for its baseline."""
    figure = create_figure(3.6)
    axes, baseline = figure.subplots(), summary["baseline"]
    front = sorted(summary["front"], key=lambda entry: entry["bytes"])
    sizes = [entry["bytes"] for entry in front]
    for key, label in SCORES.items():
        if front[0][key] is not None:
            (line,) = axes.plot(sizes, [e[key] for e in front], "o-", markersize=4, label=label)
            if baseline:
                axes.plot(baseline["bytes"], baseline[key], "x", color=line.get_color())
    if baseline:
        axes.plot([], [], "x", color="grey", label="baseline")
    axes.set(xscale="log", xlabel="bytes", ylabel="accuracy")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return render_svg(figure)


def plot_snr_curves(summary: Summary) -> Markup:
    """Plot held-out accuracy against the SNR for the winner and the baseline of `summary`."""
    figure = create_figure(3.2)
    axes = figure.subplots()
    for key, label, style in (("best", "winner", "o-"), ("baseline", "baseline", "x--")):
        points = [(point["snr_db"], point["accuracy"]) for point in summary[key]["snr_curve"]]
        axes.plot(*zip(*points, strict=True), style, markersize=4, label=label)
    axes.set(xlabel="signal-to-noise ratio (dB)", ylabel="held-out accuracy")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return render_svg(figure)
