"""What people look at: terminal progress, the operator console and reports."""
