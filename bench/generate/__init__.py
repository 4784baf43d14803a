"""Makes SurgEye-Bench from datasets' labels. Nothing here uses the skills, whose answers it is there to check."""

from bench.generate.build import build

__all__ = ["build"]
