"""SurgEye-Bench's questions, made from labels. Nothing here uses the skills, whose answers it is there to check."""
