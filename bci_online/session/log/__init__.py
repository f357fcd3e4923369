"""Reading a session's log: where it stands, and logs of earlier formats."""
