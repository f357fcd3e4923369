"""Speed beside the alternatives, as ratios from one run."""
