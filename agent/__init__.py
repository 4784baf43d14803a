"""The question-answering loop: a frozen language model that calls skills and is checked."""
