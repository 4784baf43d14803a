"""How fast perception and answers are on this machine."""
