"""What sessions found, computed once for every view."""
