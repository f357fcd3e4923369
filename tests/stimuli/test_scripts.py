"""Right-to-left text where Pillow has no FriBiDi, as on Windows."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, features

from stimuli.presenter import lettering, scripts

HEBREW, ARABIC = "הבט במטרה (12) Escape!", "انظر إلى الهدف 3."


@pytest.fixture
def _plain_pillow(monkeypatch):
    monkeypatch.setattr(scripts, "_has_layout", lambda: False)


def ink(text, engine):
    """How much there is in each column."""
    font = ImageFont.truetype(lettering.font_file("a"), 40, layout_engine=engine)
    ImageDraw.Draw(image := Image.new("L", (600, 70))).text((5, 5), text, 255, font)
    columns = np.array(image.crop(image.getbbox()).resize((120, 1), Image.Resampling.BOX))
    return columns[0].astype(float)


@pytest.mark.skipif(not features.check("raqm"), reason="needs FriBiDi to compare with")
@pytest.mark.usefixtures("_plain_pillow")
@pytest.mark.parametrize("text", [HEBREW, ARABIC], ids=["hebrew", "arabic"])
def test_it_looks_as_it_does_with_fribidi(text):
    right = ink(text, ImageFont.Layout.RAQM)
    assert np.corrcoef(right, ink(scripts.as_drawn(text), ImageFont.Layout.BASIC))[0, 1] > 0.9
    assert np.corrcoef(right, ink(text, ImageFont.Layout.BASIC))[0, 1] < 0.5


@pytest.mark.usefixtures("_plain_pillow")
def test_a_wrapped_line_runs_the_way_of_its_paragraph():
    assert scripts.as_drawn("Escape!", HEBREW) == "!Escape"
    assert scripts.as_drawn("Escape!") == "Escape!"
    assert lettering.paragraph(f"{HEBREW}\n\n{ARABIC}", (200, 300), 30).getbbox()


@pytest.mark.usefixtures("_plain_pillow")
def test_a_script_that_only_a_font_can_join_is_known_to_be_garbled():
    assert scripts.is_garbled("लक्ष्य को देखें")
    assert not any(map(scripts.is_garbled, (HEBREW, ARABIC, "请注视目标", "Rest.")))
