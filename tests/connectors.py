"""The streams of 16 amplifiers, as the source of their LSL connectors describes them."""

import threading
import time
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from scipy import signal

from bci_online.streams.network import local_clock, lsl

CAP = (  # noqa: SIM905
    "Fp1 Fz F3 F7 F9 FC5 FC1 C3 T7 CP5 CP1 Pz P3 P7 P9 O1 Oz O2 P10 P8 P4 CP2 CP6 T8 C4 Cz FC2 "
    "FC6 F10 F8 F4 Fp2"
).split()
RMS_UV = 10.0
_DTYPES = {"float32": "f4", "double64": "f8", "int16": "i2", "int32": "i4"}
_OTHER = {  # from the samples' numbers and a generator
    "zero": lambda n, rng: 0 * n,
    "one": lambda n, rng: 0 * n + 1,
    "battery": lambda n, rng: 0 * n + 86.7,
    "counter": lambda n, rng: n,
    "wrapping": lambda n, rng: n % 128,
    "time": lambda n, rng: 1.7e9 + n / 128,
    "codes": lambda n, rng: (n % 700 < 5) * 7,
    "acceleration": lambda n, rng: rng.normal(0.6, 0.004, len(n)),
    "rotation": lambda n, rng: rng.normal(0, 3, len(n)),
    "open": lambda n, rng: rng.normal(0, 600, len(n)).clip(-1000, 1000),
    "nan": lambda n, rng: np.nan * n,
}


@dataclass(frozen=True)
class Channel:
    """``holds`` is "eeg", "mastoid", or one of the other things that a stream carries."""

    label: str = ""
    type: str = ""
    unit: str = ""
    holds: str = "eeg"
    scaling_factor: str = ""


@dataclass(frozen=True)
class Connector:
    """``step_uv`` is what a value of 1 is really worth. Unreferenced EEG has ``common_uv``."""

    rate_hz: int
    chunk: int
    channels: list[Channel]
    type: str = "EEG"
    format: str = "float32"
    step_uv: float = 1.0
    offset_uv: float = 0.0
    common_uv: float = 0.0
    unix_time: bool = False
    one_by_one: bool = False
    details: dict[str, list[tuple[str, str]]] = field(default_factory=dict)

    @property
    def eeg_labels(self):
        numbered = enumerate(self.channels, 1)
        return [channel.label or f"ch{n}" for n, channel in numbered if channel.holds == "eeg"]

    def description(self):
        """Pairs of a tag and either its text or more such pairs."""
        tags = ("label", "type", "unit", "scaling_factor")
        rows = [[(tag, getattr(c, tag)) for tag in tags if getattr(c, tag)] for c in self.channels]
        described = [("channels", [("channel", row) for row in rows])] * any(rows)
        return described + list(self.details.items())

    def xml(self, name="amplifier"):
        root = Element("info")
        stated = {"name": name, "type": self.type, "channel_count": str(len(self.channels))}
        stated |= {"nominal_srate": str(self.rate_hz), "channel_format": self.format}

        def fill(parent, pairs):
            for tag, content in pairs:
                child = SubElement(parent, tag)
                if isinstance(content, str):
                    child.text = content
                else:
                    fill(child, content)

        fill(root, [*stated.items(), ("desc", self.description())])
        return tostring(root, encoding="unicode")

    def samples(self, first, eeg_uv, rng):
        """What is sent for this EEG (n, electrodes), from the sample numbered ``first``."""
        numbers, electrodes = first + np.arange(len(eeg_uv)), iter(eeg_uv.T)
        common = self.common_uv * (rng.normal(size=len(numbers)) + np.sin(numbers / 50))
        columns = []
        for index, channel in enumerate(self.channels):
            if channel.holds in _OTHER:
                columns.append(_OTHER[channel.holds](numbers, rng))
                continue
            own = next(electrodes) if channel.holds == "eeg" else rng.normal(0, 2, len(numbers))
            columns.append((own + common + self.offset_uv * np.cos(index)) / self.step_uv)
        values = np.column_stack(columns).astype(float)
        return (values.round() if "int" in self.format else values).astype(_DTYPES[self.format])


def resting(rate_hz, electrodes, seed=0):
    """A function from times to the next EEG of about ``RMS_UV``, whose power falls."""
    rng, keep = np.random.default_rng(seed), np.exp(-2 * np.pi * 12 / rate_hz)
    state = np.zeros((1, electrodes))

    def draw(times_s):
        white = rng.normal(0, RMS_UV * np.sqrt(1 - keep**2), (len(times_s), electrodes))
        eeg, state[:] = signal.lfilter([1], [1, -keep], white, axis=0, zi=state)
        return eeg

    return draw


class Streaming:
    """A connector's real outlet. ``eeg`` turns true times into µV, and ``held_s`` delays them."""

    def __init__(self, name, connector, eeg=None, held_s=0.0):
        self._connector, self._held_s = connector, held_s
        self._eeg = eeg or resting(connector.rate_hz, len(connector.eeg_labels))
        count = len(connector.channels)
        info = lsl().StreamInfo(
            name, connector.type, count, connector.rate_hz, connector.format, name
        )

        def fill(parent, pairs):
            for tag, content in pairs:
                if isinstance(content, str):
                    parent.append_child_value(tag, content)
                else:
                    fill(parent.append_child(tag), content)

        fill(info.desc(), connector.description())
        self._outlet, self._stop = lsl().StreamOutlet(info), threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        del self._outlet

    def _run(self):
        connector, rng, zero_s = self._connector, np.random.default_rng(1), local_clock()
        rate_hz, chunk = connector.rate_hz, connector.chunk
        shift_s = (time.time() - local_clock()) * connector.unix_time
        # Short chunks are made several at a time, each with the stamp it would have had.
        batch, made, pushed, waiting = chunk * max(1, rate_hz // 25 // chunk), 0, 0, []
        while not self._stop.wait(0.02):
            if (due := int((local_clock() - zero_s) * rate_hz)) > made:
                eeg = self._eeg(zero_s + np.arange(made, due) / rate_hz)
                waiting, made = [*waiting, *connector.samples(made, eeg, rng)], due
            while len(waiting) >= batch + self._held_s * rate_hz:
                rows, waiting, pushed = np.array(waiting[:batch]), waiting[batch:], pushed + batch
                stamp_s = zero_s + shift_s + self._held_s + (pushed - 1) / rate_hz
                stamp_s += rng.exponential(0.005 if chunk > rate_hz / 5 else 0.0005)
                bunched = (stamp_s + 1e-5 * np.arange(batch)).tolist()
                self._outlet.push_chunk(rows, bunched if connector.one_by_one else stamp_s)


def _eeg(labels, unit="microvolts", **more):
    names = labels.split() if isinstance(labels, str) else labels
    return [Channel(label, "EEG", unit, **more) for label in names]


def _bare(*holds):
    return [Channel(holds=what) for what in holds]


def _muse(aux):
    channels = [*_eeg("TP9 AF7 AF8 TP10"), *_eeg(["Right AUX"], holds=aux)]
    return Connector(256, 12, channels, unix_time=True)


def _numbered(stem, count):
    return [f"{stem}{number + 1}" for number in range(count)]


_COUNTER = Channel("SampleCounter", "SampleCounter", holds="counter")
CONNECTORS = {
    "actichamp": Connector(
        500, 10, [*_eeg(CAP), Channel("Markers", "Markers", "", "codes"), _COUNTER]
    ),
    "liveamp": Connector(
        500,
        10,
        [
            *_eeg(CAP),
            *(Channel(f"ACC_{axis}", "ACC", "milliGs", "rotation") for axis in "XYZ"),
            _COUNTER,
            Channel("DeviceTrigger", "Trigger", "integer", "codes"),
        ],
    ),
    "brainamp_raw": Connector(
        500,
        32,
        [*_eeg(CAP, scaling_factor="0.100000"), Channel("triggerStream", "EEG", "code", "codes")],
        format="int16",
        step_uv=0.1,
    ),
    "biosemi32": Connector(
        2048,
        27,
        [
            Channel("Trig1", "Trigger", "microvolts", "codes"),
            *_eeg(_numbered("A", 32)),
            *(Channel(label, "EXG", "microvolts", "mastoid") for label in _numbered("EX", 8)),
            *(Channel(label, "AUX", "microvolts", "zero") for label in _numbered("AUX", 16)),
        ],
        offset_uv=2e4,
        common_uv=150,
        details={"reference": [("subtracted", "No"), ("label", "EX1"), ("label", "EX2")]},
    ),
    "gusbamp": Connector(256, 8, _eeg("Pz PO3 POz PO4 O1 Oz O2 Cz")),
    "gnautilus": Connector(
        250,
        8,
        [
            *_eeg("Fz Cz P3 Pz P4 PO7 PO8 Oz", "uV"),
            *(Channel(f"ACC {axis}", "Accelerometer", "g", "acceleration") for axis in "XYZ"),
            Channel("Counter", "Counter", "samples", "counter"),
            Channel("Link Quality", "LinkQuality", "unknown", "battery"),
            Channel("Battery Level", "BatteryLevel", "unknown", "battery"),
            Channel("Digital IOs", "DigitalIOs", "unknown", "zero"),
            Channel("Validation Indicator", "ValidationIndicator", "unknown", "one"),
        ],
    ),
    "unicorn": Connector(
        250,
        1,
        _bare(*["eeg"] * 8, *["acceleration"] * 3, *["rotation"] * 3, "counter", "battery", "one"),
        type="Data",
        offset_uv=2e5,
    ),
    "openbci_gui": Connector(250, 10, _bare(*["eeg"] * 8), offset_uv=3e4),
    "brainflow_lsl": Connector(250, 250, _bare(*["eeg"] * 8), format="double64", offset_uv=3e4),
    "muselsl": _muse("open"),
    "bluemuse": _muse("nan"),
    "emotivpro": Connector(
        128,
        4,
        [
            Channel("Timestamp", "EEG", "seconds", "time"),
            Channel("Counter", "EEG", "", "wrapping"),
            Channel("Interpolate", "EEG", "", "zero"),
            *_eeg("AF3 F7 F3 FC5 T7 P7 O1 O2 P8 T8 FC6 F4 F8 AF4"),
            Channel("HardwareMarker", "EEG", "", "zero"),
            Channel("Markers", "EEG", "", "codes"),
        ],
        format="double64",
        offset_uv=4200,
    ),
    "eego": Connector(
        500,
        10,
        [Channel(f"Ch{n}", "EEG", "microvolts", "eeg" if n < 64 else "zero") for n in range(88)],
        step_uv=1e6,
    ),
    "neuroscan": Connector(
        1000,
        40,
        _bare(*["eeg"] * 40, "codes"),
        format="int32",
        step_uv=0.0298,
        details={"settings": [("Resolusion", "0.029800")]},
    ),
    "dsi7": Connector(300, 1, [*_eeg("F3 F4 C3 C4 P3 P4 Pz"), *_eeg("TRG", holds="codes")]),
    "cognionics": Connector(500, 1, _eeg(CAP)),
}
