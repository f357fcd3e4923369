"""The SEED dataset's files, and Zheng and Lu's protocol on them. SEED needs a signed licence."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any

import numpy as np
from scipy.io import loadmat

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.jobs import each
from bci_online.recordings.recording import Recording
from bci_online.states.dataset import Example, unrejected
from bci_online.states.evaluation import LOOKS_AHEAD, CapChooser, evaluate
from bci_online.states.folds import leaving_out
from bci_online.states.method import Method
from bci_online.states.names import Feature, Kind, Smoothing
from bci_online.states.scores import Scores
from bci_online.states.windows import Windows, all_windows, channel_names
from bci_online.streams.channels import describe
from bci_online.streams.signal import Chunk

_LABELS = (
    "FP1 FPZ FP2 AF3 AF4 F7 F5 F3 F1 FZ F2 F4 F6 F8 FT7 FC5 FC3 FC1 FCZ FC2 FC4 FC6 FT8 T7 C5 C3 "
    "C1 CZ C2 C4 C6 T8 TP7 CP5 CP3 CP1 CPZ CP2 CP4 CP6 TP8 P7 P5 P3 P1 PZ P2 P4 P6 P8 PO7 PO5 PO3 "
    "POZ PO4 PO6 PO8 CB1 O1 OZ O2 CB2"
)
CHANNELS = channel_names(_LABELS.split())
EMOTIONS = {-1: "negative", 0: "neutral", 1: "positive"}
RATE_HZ, CLIPS, TRAINING_CLIPS = 200, 15, 9


def recordings(folder: Path) -> list[Path]:
    """The files of ``Preprocessed_EEG`` or ``ExtractedFeatures``, by subject and date."""
    files = [f for f in folder.glob("*.mat") if re.fullmatch(r"\d+_\d{8}", f.stem)]
    if not files or not (folder / "label.mat").is_file():
        raise UserError(
            f"{folder} lacks label.mat or files such as 1_20131027.mat. "
            "Give SEED's folder Preprocessed_EEG or ExtractedFeatures."
        )
    return sorted(files, key=lambda file: tuple(map(int, file.stem.split("_"))))


def load_clips(file: Path) -> tuple[list[Example], bool]:
    """A recording's 15 clips, each its own group, and whether SEED has already smoothed them.

    From ``ExtractedFeatures``, SEED's ``de_LDS`` stands in for DE. Its scale is not this
    package's, so a model of it does not apply to other recordings.
    """
    labels = np.ravel(_load(file.with_name("label.mat")).get("label", []))
    if len(labels) != CLIPS or not set(labels.tolist()) <= set(EMOTIONS):
        raise UserError(f"The label.mat in {file.parent} lacks 15 labels. Copy SEED's again.")
    arrays = _load(file)
    extracted = "de_LDS1" in arrays
    clips = []
    for number, label in enumerate(labels, 1):
        pattern = f"de_LDS{number}" if extracted else rf"\w+_eeg{number}"
        clip = next((arrays[key] for key in arrays if re.fullmatch(pattern, key)), np.zeros(0))
        if clip.shape[:1] + clip.shape[2:] != ((62, 5) if extracted else (62,)) or clip.ndim < 2:
            raise UserError(f"{file} has no clip {number} of 62 channels. Copy SEED's file again.")
        if extracted:
            windows = Windows.from_entropy(CHANNELS, clip.transpose(1, 0, 2))
        else:
            windows = _from_eeg(file, clip)
        clips.append(Example(file.stem, EMOTIONS[int(label)], f"clip {number}", windows))
    return clips, extracted


def paper_protocol(
    files: Sequence[Path],
    kinds: Sequence[Kind],
    feature: Feature = Feature.DE,
    *,
    causal: bool = False,
    cap: CapChooser | None = None,
    notify: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    """Train on each recording's first nine clips and test on its last six.

    Args:
        files: From ``recordings``.
        kinds: The classifiers to compare.
        feature: What they learn from.
        causal: Run the test clips through the Kalman filter as one stream. Otherwise each clip is
            smoothed whole, as in the paper.
        cap: Chooses the electrodes from the training clips.
        notify: Is told as each file ends.

    Returns:
        Each classifier's accuracy by file under "recordings", its mean and SD under "models", and
        "notes" for the reader.
    """
    accuracy: dict[str, dict[str, float]] = {kind: {} for kind in kinds}
    scored = each(partial(_score, kinds, feature, causal, cap), files)
    for number, (file, results) in enumerate(zip(files, scored, strict=True), 1):
        notify(f"Scored {file.name} ({number} of {len(files)})")
        for kind, scores in results.items():
            accuracy[kind][file.stem] = scores.accuracy
    models = {
        kind: {"accuracy": fmean(by_file.values()), "sd": pstdev(by_file.values())}
        for kind, by_file in accuracy.items()
    }
    notes = ["Settings were chosen on the training clips alone."] + [LOOKS_AHEAD] * (not causal)
    return {"models": models, "recordings": accuracy, "notes": notes}


def _score(
    kinds: Sequence[Kind], feature: Feature, causal: bool, cap: CapChooser | None, file: Path
) -> dict[Kind, Scores]:
    clips, extracted = load_clips(file)
    if extracted and (causal or feature == Feature.PSD):
        raise UserError("--causal and PSD need the raw EEG. Give SEED's Preprocessed_EEG folder.")
    smoothing = Smoothing.CAUSAL if causal else Smoothing.NONE if extracted else Smoothing.SMOOTHER
    # SEED's authors have already cleaned its EEG, and the paper scores every second.
    stream = file if causal else None
    test = [replace(clip, group=file.stem, file=stream) for clip in clips[TRAINING_CLIPS:]]
    examples = unrejected([*clips[:TRAINING_CLIPS], *test])
    method = Method(feature, smoothing, normalise=False, fluctuations=False)
    return evaluate(examples, [leaving_out(examples, [file.stem])], kinds, method, cap=cap)


def _load(file: Path) -> dict[str, Any]:
    try:
        return dict(loadmat(file))
    except Exception as error:  # SciPy raises all kinds on a damaged file
        raise UserError(f"{file} cannot be read ({error}). Copy SEED's file again.") from None


def _from_eeg(file: Path, eeg_uv: FloatArray) -> Windows:
    count = eeg_uv.shape[1]
    info = describe(file.name, RATE_HZ, CHANNELS, [], ["uV"])
    chunk = Chunk(eeg_uv.T, np.arange(count) / RATE_HZ)
    return all_windows(Recording(file, info, (), count, count / RATE_HZ, lambda: iter([chunk])))
