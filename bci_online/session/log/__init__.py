"""A session's log: writing it, reading it in any format, and where it leaves the session."""
