"""Instruction tuning. Only `surgeye vlm tune` imports this."""
