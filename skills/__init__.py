"""The skill bank: typed tools over the evidence of a case."""
