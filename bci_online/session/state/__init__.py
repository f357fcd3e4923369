"""The emotion experiment: clips, sounds, pictures or timed tasks, each with a label."""
