"""How few blocks the optimiser needs, on simulated people: ``python -m benchmarks.optimiser``."""
