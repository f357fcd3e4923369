"""A session as a notebook wants it: tables for pandas and epochs for MNE."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bci_online.errors import UserError
from bci_online.features.electrodes import MONTAGE, canonical_labels
from bci_online.results.epochs import epochs
from bci_online.results.export.tables import COLUMNS, columns_of, tables
from bci_online.session.events import Trial
from bci_online.session.log import folder as logs
from bci_online.streams.channels import microvolts_per_unit
from stimuli.codes import code_of

if TYPE_CHECKING:
    import mne
    import pandas as pd


class Session(logs.Session):
    """A session's ``study``, its log's ``events``, and the ``damage`` that could not be read."""

    def to_dataframe(self, table: str = "trials") -> "pd.DataFrame":
        """One of the exported tables.

        Args:
            table: "trials", "blocks", "selections", "rests" or "notes".
        """
        import pandas as pd

        if table not in COLUMNS:
            raise UserError(f'There is no table "{table}". Use {", ".join(COLUMNS)}.')
        return pd.DataFrame(tables(self)[table], columns=list(columns_of([self])[table]))

    def to_mne(
        self, tmin: float = -0.5, tmax: float | None = None, *, unit: str | None = None
    ) -> "mne.EpochsArray":
        """The unfiltered EEG of the usable cued trials, in volts, with their rows as metadata.

        Events are named "target_N" and numbered as the integer markers are. Electrodes with 10-05
        labels have their standard positions. A trial is left out if any of its span is lost.

        Args:
            tmin: The start, in seconds from the flicker's onset.
            tmax: The end. By default that of the shortest flicker in the study.
            unit: "uV", "mV", "V" or "nV", if the stream stated none.
        """
        import mne

        study, trials = self.study, self.all(Trial)
        if tmax is None:
            tmax = min(own.protocol.flicker_s for own in (study, *study.searches.values()))
        if not tmin < tmax <= tmin + 60:
            raise UserError(f"An epoch from {tmin:g} to {tmax:g} s must last up to a minute.")
        found = list(epochs(self, [trial for trial in trials if trial.usable], tmin, tmax))
        if not found:
            raise UserError(f"{self.folder} has no usable trial with recorded EEG.")
        signal = self.parts[0].signal
        if not (gain := signal.microvolts_per_unit or microvolts_per_unit(unit or "")):
            raise UserError('The EEG states no unit, which MNE needs. Give one, as unit="uV".')
        kinds = ["misc" if kind == "other" else kind for kind in signal.kinds]
        info = mne.create_info(list(signal.labels), signal.rate_hz, kinds, verbose="error")
        info["line_freq"] = study.amplifier.mains_hz
        info["description"] = "SSVEP session of bci-online" + ", simulated" * self.virtual
        sites = mne.channels.make_standard_montage(MONTAGE).get_positions()
        named = zip(signal.labels, canonical_labels(signal.labels), kinds, strict=True)
        sites["ch_pos"] = {
            label: sites["ch_pos"][site]
            for label, site, kind in named
            if site in sites["ch_pos"] and kind == "eeg"
        }
        if sites["ch_pos"]:
            info.set_montage(mne.channels.make_dig_montage(**sites), on_missing="ignore")
        volts = np.where(np.array(kinds) == "misc", 1.0, 1e-6 * gain)[:, None]
        rows = {id(trial): row for row, trial in enumerate(trials)}
        codes = [code_of({"event": "flicker", "cue": trial.cue}) for trial, _ in found]
        onsets = [round((trial.shown.onset_s or 0) * signal.rate_hz) for trial, _ in found]
        return mne.EpochsArray(
            np.array([samples.T * volts for _, samples in found]),
            info,
            np.column_stack([onsets, np.zeros(len(found), int), codes]),
            tmin=round(tmin * signal.rate_hz) / signal.rate_hz,
            event_id={f"target_{code}": code for code in sorted(set(codes))},
            metadata=self.to_dataframe()
            .iloc[[rows[id(t)] for t, _ in found]]
            .reset_index(drop=True),
            verbose="error",
        )


def load_session(folder: Path | str) -> Session:
    """Read a session of any format, finished or not, with all that survives of it.

    Args:
        folder: The session's folder. No code that its study names is run.
    """
    stored = logs.load_session(folder)
    return Session(*(getattr(stored, field.name) for field in fields(stored)))
