"""Sessions as other tools read them: BIDS, FIF and tidy CSV."""

FORMATS = ("bids", "fif", "csv")
