"""CCA, filter-bank CCA, ensemble TRCA and TDCA."""
