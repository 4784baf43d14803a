"""A small language model in this process, writing queries under a grammar."""

from agent.engines.embedded.engine import EmbeddedEngine

__all__ = ["EmbeddedEngine"]
