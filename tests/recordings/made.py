"""Small made recordings."""

import mne
import numpy as np

from bci_online.recordings.xdf_writer import XdfWriter
from bci_online.streams.signal import Chunk

LABELS = ["Fp1", "Fp2", "O1", "O2"]


def noise(samples, channels=4, seed=0):
    return np.round(20 * np.random.default_rng(seed).normal(size=(samples, channels)), 2)


def header(name="amp", kind="EEG", labels=LABELS, rate_hz=250, number="double64", unit="uV"):
    channels = "".join(f"<channel><label>{n}</label><unit>{unit}</unit></channel>" for n in labels)
    return (
        f"<info><name>{name}</name><type>{kind}</type><channel_count>{len(labels)}</channel_count>"
        f"<nominal_srate>{rate_hz}</nominal_srate><channel_format>{number}</channel_format>"
        f"<desc><channels>{channels}</channels></desc></info>"
    )


def write_xdf(path, *streams):
    """Each stream is a header, its samples or texts, and their times."""
    with XdfWriter(path) as writer:
        ids = [writer.add_stream(xml) for xml, _, _ in streams]
        for stream, (_, values, times_s) in zip(ids, streams, strict=True):
            if isinstance(values, list):
                for text, time_s in zip(values, times_s, strict=True):
                    writer.write_marker(stream, text, time_s)
            else:
                for at in range(0, len(values), 50):
                    writer.write_samples(stream, values[at : at + 50], times_s[at : at + 50])
    return path


def raw_of(samples_uv, labels=LABELS, rate_hz=250, types="eeg"):
    info = mne.create_info(list(labels), rate_hz, types)
    return mne.io.RawArray(samples_uv.T * 1e-6, info, verbose="error")


def everything(recording):
    """All the samples and their times."""
    chunks = [item for item in recording.feed() if isinstance(item, Chunk)]
    return np.vstack([c.samples for c in chunks]), np.concatenate([c.times_s for c in chunks])


def microvolts(recording):
    return everything(recording)[0][:, recording.info.eeg] * recording.info.microvolts_per_unit


def events(recording):
    return [(round(marker.time_s, 3), marker.text) for marker in recording.markers]
