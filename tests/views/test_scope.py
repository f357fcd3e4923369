"""What the console makes of live EEG."""

import json

import numpy as np
import pytest

from bci_online.session.config.amplifier import AmplifierTable
from bci_online.streams.signal import Chunk, SignalInfo
from bci_online.views.console.scope import Scope


def scope_of(samples, times_s, rate_hz, size, microvolts_per_unit=1e6):
    info = SignalInfo(
        "EEG", rate_hz, ("Fz", "Oz", "TRG"), ("eeg", "eeg", "other"), microvolts_per_unit
    )
    scope = Scope(info, AmplifierTable(mains_hz=50), 65)
    for start in range(0, len(times_s), size):
        scope.push(Chunk(samples[start : start + size], times_s[start : start + size]))
    return scope


@pytest.mark.parametrize(("rate_hz", "size"), [(128, 7), (250, 5000), (1000, 200)])
def test_console_finds_the_flicker_in_microvolts_and_counts_each_gap_once(rate_hz, size):
    rng, times_s = np.random.default_rng(0), np.arange(30 * rate_hz) / rate_hz
    samples = 1e-6 * rng.normal(size=(len(times_s), 3)) + 0.02
    samples[:, 1] += 10e-6 * np.sin(2 * np.pi * 17 * times_s)
    stamps_s = (
        times_s + 0.2 * (times_s > 9) + 3 * (times_s > 20) + rng.uniform(0, 1e-3, len(times_s))
    )
    scope = scope_of(samples, stamps_s, rate_hz, size)
    view = scope.view(None)
    assert scope.gaps == 2
    assert view["labels"] == ["Fz", "Oz"]
    assert view["spectrum_hz"][np.argmax(view["spectrum_db"])] == 17
    assert max(view["spectrum_db"]) == pytest.approx(10 * np.log10(50), abs=0.3)
    assert view["electrodes"][1]["spread"] == pytest.approx(7.1, abs=0.3)


@pytest.mark.parametrize("value", [0.0, np.nan, np.inf])
def test_console_shows_a_dead_amplifier_as_flat_in_strict_json(value):
    scope = scope_of(np.full((2500, 3), value), np.arange(2500) / 250, 250, 50, None)
    view = json.loads(json.dumps(scope.view(-1), allow_nan=False))
    assert [electrode["fault"] for electrode in view["electrodes"]] == ["flat", "flat"]
    assert view["unit"] == "units"


def test_a_missing_sample_leaves_the_electrodes_and_the_spectrum_whole():
    samples = 1e-6 * np.random.default_rng(0).normal(size=(1000, 3))
    samples[600] = np.nan
    view = scope_of(samples, np.arange(1000) / 250, 250, 50).view(None)
    assert [electrode["fault"] for electrode in view["electrodes"]] == [None, None]
    assert None not in view["spectrum_db"]


@pytest.mark.parametrize(
    ("noise_uv", "hum_uv", "fault", "doubtful"),
    [
        (10, 0, None, False),
        (400, 0, "noisy", True),
        (400, 1000, "noisy", True),
        (120, 0, None, True),
    ],
)
def test_channels_that_are_all_at_400_microvolts_never_look_good(noise_uv, hum_uv, fault, doubtful):
    times_s = np.arange(1000) / 250
    samples = noise_uv * np.random.default_rng(0).normal(size=(1000, 3))
    samples += hum_uv * np.sin(2 * np.pi * 50 * times_s)[:, None]
    electrodes = scope_of(1e-6 * samples, times_s, 250, 50).view(None)["electrodes"]
    assert [(e["fault"], e["doubtful"]) for e in electrodes] == [(fault, doubtful)] * 2
