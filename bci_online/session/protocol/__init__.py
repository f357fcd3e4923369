"""The closed loop and free use."""
