"""The maintainers' tools. They are not part of the wheel."""
