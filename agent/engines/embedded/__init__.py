"""SmolLM2-1.7B-Instruct in this process, writing plans under a grammar."""

from agent.engines.embedded.engine import EmbeddedEngine

__all__ = ["EmbeddedEngine"]
