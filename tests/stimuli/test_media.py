"""Media files as they are decoded, checked for flashes and sent to a sound device."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from stimuli import Display, StimulusError
from stimuli.media.files import Media
from stimuli.media.flashes import Grid, clip_hazards, hazards
from stimuli.presenter.speaker import Speaker
from tests.stimuli.clips import FPS, ffmpeg, flashing, plain, write_clip

DESK = Display(53, 30, 60, 60)
FIELD = 20  # pixels in 10°, so that 100 of them are 0.006 sr


def patch(frames, side):
    frames = frames.copy()
    frames[:, side:], frames[:, :, side:] = 0, 0
    return frames


def checkerboard(frames):
    odd = np.add.outer(np.arange(36) // 2, np.arange(64) // 2) % 2 == 1
    return np.where(odd[..., None], 255 - frames, frames)


SINE = plain(127 + 127 * np.sin(2 * np.pi * 4 * np.arange(120) / 60))
SCATTERED = flashing(15, fps=60) * (np.indices((36, 64)) % 3 == 0).all(axis=0)[..., None]


@pytest.mark.parametrize(
    ("frames", "hazardous"),
    [
        (flashing(15, fps=60), True),
        (flashing(3, fps=60), True),
        (flashing(2.5, fps=60), False),
        (flashing(30, fps=60), True),
        (SINE, True),  # no two frames in a row differ by much
        (flashing(15, fps=60, light=90), True),  # 10.2% of white
        (flashing(15, fps=60, light=88), False),  # 9.8%
        (flashing(15, fps=60, dark=232), False),  # the darker is above 80%
        (patch(flashing(15, fps=60), 10), True),
        (patch(flashing(15, fps=60), 9), False),
        (checkerboard(flashing(15, fps=60)), True),  # whose mean is steady
        (SCATTERED.astype(np.uint8), False),  # enough in all, but not within any 10°
        (flashing(15, 0.19, fps=60), False),  # five changes
        (plain(np.linspace(0, 255, 120)), False),
    ],
)
def test_flashes_are_hazardous_by_rate_contrast_and_area(frames, hazardous):
    assert bool(hazards(frames, 60, FIELD)) == hazardous


def test_saturated_red_is_a_hazard_without_a_change_of_luminance():
    grey = (127, 127, 127)
    assert [h.red for h in hazards(flashing(5, dark=grey, light=(255, 0, 0)), FPS, FIELD)] == [True]
    assert not hazards(flashing(5, dark=grey, light=(0, 148, 0)), FPS, FIELD)


def test_only_what_is_shown_of_a_clip_is_judged_at_the_size_it_is_shown(tmp_path):
    calm = plain([0] * 2 * FPS)
    path = write_clip(tmp_path / "clip.mp4", [*calm, *patch(flashing(6, 1), 10), *calm])
    (found,) = clip_hazards(Media.open(path, 1), Grid.of(DESK, 1))
    assert 1 < found.start_s <= 2 and 3 <= found.stop_s < 4  # noqa: PT018
    assert not clip_hazards(Media.open(path, 0, 2), Grid.of(DESK, 1))
    assert not clip_hazards(Media.open(path, 3.1), Grid.of(DESK, 1))
    assert not clip_hazards(Media.open(path), Grid.of(DESK, 0.4))  # 3° across, not 8°


def test_frames_and_sound_start_together_wherever_the_stretch_begins(tmp_path):
    click = "aevalsrc='0.5*gte(t,1)':s=8000:d=2"
    frames = plain(np.arange(2 * FPS) * 5, 32, 32)
    media = Media.open(write_clip(tmp_path / "片 -1.mov", frames, sound=click), 0.4, 1.2)
    assert (media.kind, media.fps, media.audible) == ("clip", FPS, True)
    shown = np.array(list(media.frames((64, 36))))
    assert shown[:, 18, 32, 0].tolist() == list(range(50, 200, 5))
    assert (shown[-1, 18, :, 0] > 0).sum() == 36  # still square
    sound = media.samples(16000, 2)
    assert len(sound) == pytest.approx(1.2 * 16000, abs=20)
    assert np.argmax(sound[:, 0] > sound.max() / 2) == pytest.approx(0.6 * 16000, abs=4)


def test_a_sound_with_a_cover_is_a_sound_and_a_turned_clip_stands_upright(tmp_path):
    Image.new("RGB", (16, 16)).save(cover := tmp_path / "cover.png")
    streams = ("-map", 0, "-map", 1, "-c:v", "copy", "-disposition:v", "attached_pic")
    ffmpeg("-f", "lavfi", "-i", "sine=d=1", "-i", cover, *streams, song := tmp_path / "song.flac")
    assert (Media.open(song).kind, Media.open(song).seconds) == ("sound", 1)
    wide = write_clip(tmp_path / "wide.mp4", plain([200] * FPS))
    ffmpeg("-display_rotation", 90, "-i", wide, "-c", "copy", tall := tmp_path / "tall.mp4")
    first, *_ = Media.open(tall).frames((64, 36))
    assert (first[18, :, 0] > 100).sum() == 20


def test_a_file_that_cannot_be_shown_is_named_with_the_cause(tmp_path):
    clip = write_clip(tmp_path / "a.mkv", np.random.default_rng(0).integers(0, 99, (99, 36, 64, 3)))
    (cut := tmp_path / "cut.mkv").write_bytes(clip.read_bytes()[: clip.stat().st_size // 3])
    (text := tmp_path / "notes.mp4").write_text("not a clip")
    Image.new("RGB", (4, 4)).save(picture := tmp_path / "p.JPG")
    for attempt, message in (
        (lambda: Media.open(tmp_path / "gone.mp4"), "no file .*gone.mp4"),
        (lambda: Media.open(text), "notes.mp4 has no picture and no sound"),
        (lambda: Media.open(clip, 3, 2), "lasts only 3.96 s"),
        (lambda: Media.open(clip, 3.5), "limits are 1 and 1800 s"),
        (lambda: Media.open(picture), "Give it seconds"),
        (lambda: clip_hazards(Media.open(cut), Grid.of(DESK, 1)), "cut.mkv ends after"),
    ):
        with pytest.raises(StimulusError, match=message):
            attempt()


def test_a_sound_device_that_is_not_there_is_an_error_with_a_remedy():
    with pytest.raises(StimulusError, match=r"libportaudio2|sound_device"):
        Speaker("no such output", lambda: 0.0)


@pytest.mark.parametrize("driver_has_times", [True, False])
def test_sound_leaves_the_device_on_time_and_keeps_its_place_after_a_dropout(
    monkeypatch, driver_has_times
):
    """The device is a stand-in, at 1 kHz with 50 ms of latency, that asks for blocks of 20."""
    stream, now_s, heard = SimpleNamespace(latency=0.05, start=lambda: None), 0.0, np.zeros(1000)
    device = {"name": "out", "index": 0, "default_samplerate": 1000.0, "max_output_channels": 1}
    module = SimpleNamespace(
        query_devices=lambda *_: device,
        OutputStream=lambda *_, **options: vars(stream).update(options) or stream,
    )
    monkeypatch.setitem(sys.modules, "sounddevice", module)
    speaker = Speaker(None, lambda: now_s)
    speaker.play(np.arange(1, 501, dtype=np.int16)[:, None], 0.207)
    for start in (*range(0, 400, 20), *range(460, 900, 20)):
        now_s, block = start / 1000, np.ones((20, 1), np.int16)
        driver_s = (7 + now_s) * driver_has_times
        times = SimpleNamespace(currentTime=driver_s, outputBufferDacTime=driver_s + 0.05)
        stream.callback(block, 20, times, SimpleNamespace(output_underflow=start == 460))
        heard[start + 50 : start + 70] = block[:, 0]
    expected = np.r_[np.zeros(207), 1:501, np.zeros(293)]
    expected[450:510] = 0
    assert heard.tolist() == expected.tolist()
    assert speaker.dropouts == 1
