"""Language models behind one interface."""

from agent.engines.base import Engine

__all__ = ["Engine"]
