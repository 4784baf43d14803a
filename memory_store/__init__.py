"""SQL memory: cases, evidence, conversations, traces and stored media."""
