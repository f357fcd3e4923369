"""The study file, the closed loop, the session folder and replay."""
