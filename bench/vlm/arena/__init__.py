"""SurgVLM-Bench: six tasks, two protocols and the arena score."""
