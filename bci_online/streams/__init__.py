"""LSL in and out, the ring buffer, channel metadata and signal quality."""
