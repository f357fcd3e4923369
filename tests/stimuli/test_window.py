"""The real stage and PsychoPy window, with the pixels of every frame read back."""

import multiprocessing
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from stimuli import PALETTE, Arrangement, Display, Interface, Limits, Scene, Still, Stimulus, Trial
from stimuli.colour import linear_rgb, srgb_to_linear
from stimuli.flicker import luminance_frames
from stimuli.layout import boxes
from stimuli.limits import Guard
from stimuli.media.files import Media
from stimuli.presenter import WindowSettings
from stimuli.presenter.stage import Stage
from tests.stimuli.clips import plain, write_clip

SIZE_PX, WIDTH_CM, DISTANCE_CM, GAMMA = (636, 360), 53, 60, 2.4


def film(order, refresh_hz=60.0, drop_at=None, escape_at=None, **settings):
    """Each flip's time and pixels, and the markers. The clock is a screen's with vsync."""
    from stimuli.presenter.window import Window

    window = Window(
        WindowSettings(WIDTH_CM, None, DISTANCE_CM, GAMMA, window_px=SIZE_PX, **settings)
    )
    times_s, frames, reports, flip = [0.0], [], [], window.flip

    def filmed_flip():
        window.psychopy.getMovieFrame(buffer="back")
        frames.append(np.array(window.psychopy.movieFrames.pop()))
        flip()
        times_s.append(times_s[-1] + (3 if len(frames) == drop_at else 1) / refresh_hz)
        if len(frames) == escape_at:
            subprocess.run(["xdotool", "mousemove", "640", "360", "key", "Escape"], check=True)
            time.sleep(0.1)  # for the X server to deliver it

    window.flip = filmed_flip
    guard = Guard(Limits(), window.display(refresh_hz), screened=True)
    stage = Stage(
        window,
        guard,
        clock=lambda: times_s[-1],
        report=reports.append,
        interrupted=lambda: False,
        paced=False,
    )
    stage.perform(order)
    window.close()
    return np.array(times_s[1:]), np.array(frames), {r.marker["event"]: r for r in reports}


@pytest.fixture(scope="module")
def filmed(screen):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        yield lambda *arguments, **options: process.submit(film, *arguments, **options).result()


def flicker_part(times_s, frames, markers):
    onset_s = markers["flicker"].time_s
    during = (times_s >= onset_s) & (times_s < markers["end"].time_s)
    return times_s[during] - onset_s, frames[during]


def degrees(pixels, axis):
    cm = (np.array(pixels) - SIZE_PX[axis] / 2) * WIDTH_CM / SIZE_PX[0]
    return np.degrees(np.arctan(cm / DISTANCE_CM))


def fitted(times_s, light):
    """The frequency, phase and residual of the sine that fits best."""
    hz = np.arange(4, 29.9, 0.01)
    waves = np.exp(2j * np.pi * hz[:, None] * times_s)
    basis = np.stack([waves.imag, waves.real, np.ones(waves.shape)], axis=2)
    weights = np.linalg.pinv(basis) @ light
    residual = np.std(np.einsum("ftk,fk->ft", basis, weights) - light, axis=1)
    best = residual.argmin()
    return hz[best], np.degrees(np.arctan2(*weights[best, 1::-1])), residual[best] / np.ptp(light)


@pytest.mark.parametrize(
    ("interface", "refresh_hz"),
    [(Interface(13.37, 246, 8, 3, "square"), 59.94), (Interface(23.1, 125, 6, 9, "circle"), 60)],
)
def test_pixels_give_back_frequency_phase_colour_size_spacing_and_shape(
    filmed, interface, refresh_hz
):
    scene = Scene(interface)
    times_s, frames = flicker_part(*filmed(Trial(scene, 2, 0.25, 0.25, 1), refresh_hz))
    brightest = frames.max(axis=0)
    targets, count = ndimage.label(brightest.max(axis=2) > brightest.max() / 2)
    assert count == 4
    places = ndimage.find_objects(targets)
    for number, (rows, columns) in enumerate(places):
        centre = frames[:, (rows.start + rows.stop) // 2, (columns.start + columns.stop) // 2]
        light = (centre / 255) ** GAMMA
        hz, phase_deg, residual = fitted(times_s, light.sum(axis=1))
        assert hz == pytest.approx(scene.frequencies_hz[number], abs=0.011)
        assert abs((phase_deg - scene.phases_deg[number] + 180) % 360 - 180) < 2
        assert residual < 0.01
        colour = linear_rgb(interface.colour, PALETTE, 0.6)
        assert 2 * light.mean(axis=0) == pytest.approx(colour, abs=0.03)
        for axis, span in enumerate((columns, rows)):
            size_deg = np.ptp(degrees([span.start, span.stop], axis))
            assert size_deg == pytest.approx(interface.size_deg, abs=0.12)
        filled = np.mean(targets[rows, columns] == number + 1)
        assert filled == pytest.approx(1 if interface.shape == "square" else np.pi / 4, abs=0.02)
    across = degrees([places[0][1].stop, places[1][1].start], 0)
    down = degrees([places[0][0].stop, places[2][0].start], 1)
    assert [*np.diff(across), *np.diff(down)] == pytest.approx(
        [interface.spacing_deg] * 2, abs=0.12
    )


def test_a_dropped_frame_is_counted_and_later_frames_keep_their_phase(filmed):
    scene = Scene(Interface(11, 255, 8, 2), Arrangement(waveform="square"))
    times_s, frames, markers = filmed(Trial(scene, 0, 0.25, 0.25, 1), drop_at=45)
    assert markers["end"].marker["dropped_frames"] == 2
    times_s, frames = flicker_part(times_s, frames, markers)
    lit = frames[:, 120, 258, 0]
    shares = luminance_frames(scene, 60, 61)[np.round(60 * times_s).astype(int), 0]
    expected = 255 * shares ** (1 / GAMMA)
    late = np.flatnonzero(np.diff(times_s) > 0.02) + 1
    assert len(late) == 1
    assert np.delete(lit, late) == pytest.approx(np.delete(expected, late), abs=1.5)


def test_the_marker_is_stamped_at_the_first_flickering_flip_and_the_cue_is_shown(filmed):
    times_s, frames, markers = filmed(Trial(Scene(Interface(11, 255, 8, 2)), 3, 0.25, 0.25, 0.2))
    changed = np.flatnonzero((frames != frames[0]).any(axis=(1, 2, 3)))
    assert times_s[changed[0]] == markers["flicker"].time_s
    rows, columns = np.nonzero(frames[0, ..., 0].astype(int) - frames[0, ..., 2] > 200)
    assert rows.min() > SIZE_PX[1] / 2
    assert columns.min() > SIZE_PX[0] / 2


def test_a_real_escape_key_blanks_the_very_next_frame(filmed):
    _, frames, markers = filmed(
        Trial(Scene(Interface(11, 255, 8, 2)), 0, 0.25, 0.25, 4), 60, None, 40
    )
    assert frames[39].any()
    assert len(frames) == 41
    assert not frames[40].any()
    assert markers["end"].marker["cut"] == "escape"


def test_chinese_is_drawn_as_characters_and_not_as_boxes(filmed):
    one, other = (filmed(Still(text))[1][0] for text in ("请注视目标", "休息一会儿"))
    assert one.any()
    assert (one != other).any(axis=2).sum() > 0.5 * one.any(axis=2).sum()


def light_of(filmed, scene, seconds=0.6, refresh_hz=60, **options):
    """The flicker's times, and the mean light of the three guns in each target's square."""
    times_s, frames = flicker_part(
        *filmed(Trial(scene, 0, 0.25, 0.25, seconds), refresh_hz, **options)
    )
    light, per_cm = ((frames / 255) ** GAMMA).mean(axis=3), SIZE_PX[0] / WIDTH_CM
    display = Display(WIDTH_CM, SIZE_PX[1] / per_cm, DISTANCE_CM, refresh_hz)
    squares = []
    for left, right, bottom, top in np.array(boxes(scene, display)) * per_cm:
        rows, columns = (
            np.array([-top, -bottom]) + SIZE_PX[1] / 2,
            np.array([left, right]) + SIZE_PX[0] / 2,
        )
        squares.append(
            light[:, slice(*rows.round().astype(int)), slice(*columns.round().astype(int))]
        )
    return times_s, squares, light


@pytest.mark.parametrize("pattern", ["checkerboard", "grating"])
def test_a_pattern_reverses_at_its_frequency_and_keeps_its_mean_light(filmed, pattern):
    look = Interface(20, 255, 8, 2, depth=0.8, pattern=pattern, check_deg=1)
    times_s, squares, _ = light_of(filmed, scene := Scene(look))
    for square, response_hz, phase_deg in zip(
        squares, scene.frequencies_hz, scene.phases_deg, strict=True
    ):
        step = square.shape[1] / 8
        one, beside, below = (
            square[:, int(r * step), int(c * step)] for r, c in ((2.5, 2.5), (2.5, 3.5), (3.5, 2.5))
        )
        hz, phase, residual = fitted(times_s, one)
        assert 2 * hz == pytest.approx(response_hz, abs=0.05)
        assert abs((2 * phase - phase_deg + 180) % 360 - 180) < 6
        assert residual < 0.01
        assert np.ptp(one) == pytest.approx(0.8, abs=0.05)
        assert one + beside == pytest.approx(1, abs=0.03)
        assert below == pytest.approx(beside if pattern == "checkerboard" else one, abs=0.01)
        assert square.mean(axis=(1, 2)) == pytest.approx(0.5, abs=0.02)


def test_a_moving_grating_turns_at_its_frequency_and_keeps_its_contrast(filmed):
    scene = Scene(Interface(12, 255, 12, 0, pattern="motion", check_deg=1.5), Arrangement(1))
    times_s, (square,), _ = light_of(filmed, scene)
    wave = np.fft.rfft(square.mean(axis=1), axis=1)[:, 4] / square.shape[2]
    shift = np.angle(wave / wave[0])
    hz, _, residual = fitted(times_s, shift)
    assert (2 * hz, np.ptp(shift)) == pytest.approx((12, np.pi), abs=0.2)
    assert residual < 0.02
    assert abs(wave) == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize("duty", [0.25, 0.7])
def test_a_duty_cycle_on_a_grey_background(filmed, duty):
    look = Interface(10, 255, 6, 2, "circle", duty=duty, background=150)
    _, (square,), light = light_of(filmed, Scene(look, Arrangement(1, waveform="square")), 0.2, 240)
    centre = square[:, square.shape[1] // 2, square.shape[2] // 2]
    assert np.mean(centre > 0.5) == pytest.approx(duty, abs=0.045)
    assert centre.min() < 0.03
    around = np.r_[light[:, 5, 5], square[:, 1, 1]]
    assert abs(around - srgb_to_linear(150)).max() < 0.005


def test_each_target_shows_its_own_picture_upright_flickering_and_not_too_red(filmed, tmp_path):
    for name, top in (("a.png", (255, 255, 255)), ("b.png", (255, 0, 0))):
        picture = Image.new("RGB", (64, 64))
        picture.paste(top, (0, 0, 64, 32))
        picture.save(tmp_path / name)
    targets = Arrangement(2, images=("a.png", "b.png"), positions_deg=((-12, 5), (9, -4)))
    scene = Scene(Interface(13, 255, 8, 2), targets)
    times_s, squares, _ = light_of(filmed, scene, image_folder=tmp_path)
    for square, hz, peak in zip(squares, scene.frequencies_hz, (1, 0.249), strict=True):
        assert fitted(times_s, square[:, 20, 50])[0] == pytest.approx(hz, abs=0.03)
        assert square[:, 20, 50].max() == pytest.approx(peak, abs=0.03)
        assert square[:, 80, 50].max() < 0.01


def test_the_cued_target_keeps_a_mark_through_the_flicker(filmed):
    trial = Trial(Scene(Interface(11, 255, 8, 2)), 3, 0.25, 0.25, 0.2, fixation=True)
    for frame in flicker_part(*filmed(trial))[1]:
        rows, columns = np.nonzero(frame[..., 0].astype(int) - frame[..., 2] > 200)
        assert (degrees(rows.mean(), 1), degrees(columns.mean(), 0)) == pytest.approx(
            (5, 5), abs=0.15
        )
        assert np.ptp(rows) < 6


def test_a_rest_shows_its_countdown_and_progress(filmed):
    orders = (Still("Rest", countdown_s=s, progress=share) for s, share in ((9, 0.2), (8, 0.6)))
    one, other = (filmed(order)[1][0].astype(int) for order in orders)
    rows = np.flatnonzero((one != other).any(axis=(1, 2)))
    assert rows.min() < 0.1 * SIZE_PX[1] < 0.9 * SIZE_PX[1] < rows.max()
    assert (other[333] > 120).sum() / (one[333] > 120).sum() == pytest.approx(3, abs=0.1)


def counting_clip(folder, **options):
    """A second at 12 Hz, each frame greyer than the last, with a green top left corner."""
    frames = plain(np.arange(1, 13) * 20).copy()
    frames[:, :9, :16] = 0, 255, 0
    return Media.open(write_clip(folder / "clip.mov", frames, fps=12, **options))


def test_a_clip_is_shown_frame_by_frame_from_the_flip_that_is_marked(filmed, tmp_path):
    order = Stimulus(0, "clip", "calm", 1, 1.0, media=counting_clip(tmp_path), size=0.5)
    times_s, frames, markers = filmed(order, drop_at=8, photodiode=True)
    onset_s, end = markers["stimulus"].time_s, markers["stimulus_end"]
    during = (times_s >= onset_s) & (times_s < end.time_s)
    assert end.time_s - onset_s == pytest.approx(1, abs=1 / 120)
    assert not frames[~during].any()
    assert (frames[during][:, -3, 3] == 255).all()  # the photodiode's corner
    shown = frames[during][:, 180, 318, 0] / 20 - 1
    lag = (times_s[during] - onset_s) * 12 - shown
    assert np.delete(np.abs(lag - 0.45), 6).max() < 0.6  # but for the flip that came late
    assert end.marker["dropped_frames"] == 12 - len(set(shown))
    first = frames[during][0]
    assert first[100, 170].tolist() == [0, 255, 0]
    assert np.flatnonzero(first[180, :, 0])[[0, -1]] == pytest.approx([159, 476], abs=1)


def test_escape_ends_a_clip_and_one_without_its_sound_or_its_checked_file_never_starts(
    filmed, tmp_path
):
    clip = counting_clip(tmp_path)
    _, frames, markers = filmed(Stimulus(0, "clip", "calm", 1, 1.0, media=clip), escape_at=5)
    assert markers["stimulus_end"].marker["cut"] == "escape"
    assert frames[4].any()
    assert not frames[-1].any()
    audible = counting_clip(tmp_path, sound="sine=d=1")
    for media, reason in ((clip, "has changed"), (audible, "sound output")):
        _, frames, markers = filmed(Stimulus(0, "clip", "calm", 1, 1.0, media=media))
        assert reason in markers["stimulus_end"].marker["reason"]
        assert not frames.any()
