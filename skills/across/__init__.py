"""Queries across cases: their operators, and their answers."""
