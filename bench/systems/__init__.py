"""What answers a benchmark's questions: the protocol, and the ablations that need no product."""
