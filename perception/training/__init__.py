"""Turns a recipe and a folder of datasets into a pack."""
