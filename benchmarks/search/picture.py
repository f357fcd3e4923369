"""The README's picture: the session whose result is the median of the typical ones."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bci_online.results.truth import Truth
from bci_online.views.picture import picture_of
from bci_online.views.report.figures import draw_interface
from bci_online.views.report.plates import paper_style
from benchmarks.search.people import person
from benchmarks.search.runs import each, session, simulated
from calibration.plots import BLUE, GREY, ORANGE


def picture(people: int, images: Path) -> None:
    records = each(session, range(people), "typical")
    shares = np.array([[record["start"], record["chosen"]] for record in records])
    seed = int((abs(shares - np.median(shares, axis=0)) / shares.std(axis=0)).sum(axis=1).argmin())
    someone = person(seed, "typical")
    with simulated(someone, seed) as done, paper_style():
        course, study, display = done.course, done.study, done.parts[0].display
        truth, blocks = Truth(someone.surface, study, display), course.phase("search")
        figure = Figure((10, 2.9), layout="constrained")
        scores, share, screen = figure.subplots(1, 3, width_ratios=[1, 1, 1.15])
        at = [study.pace.duration_s(count) / 60 for count in range(len(blocks) + 1)]
        scores.plot(at[1:], [block.score for block in blocks], "o", color=GREY, ms=3, label="Trial")
        known = [proposal for proposal in course.proposals if proposal.estimate]
        mean, low, high = np.transpose([proposal.estimate for proposal in known])
        when = [at[proposal.known] for proposal in known]
        scores.plot(when, mean, color=BLUE, label="Best so far, 90% interval")
        scores.fill_between(when, low, high, color=BLUE, alpha=0.18, lw=0)
        top = 1.35 * max(block.score for block in blocks)
        scores.set(xlabel="Minutes", ylabel="Whitened response", title="What the session sees")
        scores.set_ylim(None, top)
        scores.legend(loc="upper right", ncols=2, columnspacing=0.8, handletextpad=0.4)
        share.plot(when, [truth.share(p.best) for p in known], color=BLUE, label="Best so far")
        share.axhline(records[seed]["start"], color=ORANGE, ls="--", label="No search")
        share.set(xlabel="Minutes", ylabel="Share of this person's best", ylim=(0, 1.02))
        share.set_title("The truth, known only in simulation")
        share.legend(loc="lower right")
        scene = study.scene(course.chosen)
        draw_interface(screen, picture_of(scene, display, study.limits.max_red_share), 3.2)
        screen.set_title("The chosen interface, with its Hz")
        figure.savefig(images / "result.png", dpi=140)
    print(f"\nThe picture is of seed {seed}: {shares[seed, 0]:.2f} to {shares[seed, 1]:.2f}")
