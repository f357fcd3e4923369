import html

import mne
import numpy as np

from tests.recordings.made import raw_of
from tests.states.made import CHANNELS, eeg_uv
from tests.views.test_report import fits_phone_and_paper

MARKUP = "<b>calm</b> $x$"


def test_the_report_of_one_persons_marked_recording_in_a_browser(cli, page, tmp_path):
    states = ["calm", "calm", "busy", "busy"]
    samples = np.vstack([eeg_uv(state, 12, seed=seed) for seed, state in enumerate(states)])
    raw = raw_of(samples, CHANNELS, 200)
    raw.set_annotations(mne.Annotations([0, 12, 24, 36], 0, states))
    raw.save(file := tmp_path / "ann_raw.fif", verbose="error")
    markers = "--marker", f"calm={MARKUP}", "--marker", "busy"
    command = "state", "evaluate", file, *markers, "--classifier", "logistic", "--no-fluctuations"
    result = cli(*command, "--report", report := tmp_path / "r.html", "--json").json
    page.goto(report.as_uri())
    assert f"{result['balanced_accuracy']:.1%}" in page.inner_text("#accuracy")
    assert f"{result['permutation']['threshold']:.1%}" in page.inner_text("#chance")
    assert page.inner_text(".notice") == result["warnings"][0]
    assert MARKUP in page.inner_text("#labels")
    assert html.escape(MARKUP) in report.read_text(encoding="utf-8")
    cells = [row.split("\t") for row in page.locator("#bands tbody tr").all_inner_texts()]
    bands = {name: float(score.rstrip("%")) for name, score, _ in cells}
    assert max(bands, key=bands.get) == "alpha"
    assert page.locator("#features tbody tr").count() == 5
    assert "O1 O2" in page.inner_text("#caps")
    assert page.locator("#scalp img").count() == 1
    fits_phone_and_paper(page)
    assert "never overwritten" in cli(*command, "--report", report).err
