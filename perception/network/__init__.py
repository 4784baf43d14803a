"""The neural networks: one frozen backbone, and an adapter and a decoder for each task."""
