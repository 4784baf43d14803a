"""SurgEye-Bench: questions from labels, runners and scores."""
