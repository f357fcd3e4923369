"""A rig is a screen and an amplifier: live, simulated or recorded."""
