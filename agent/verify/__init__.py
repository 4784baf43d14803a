"""The verifier: do the calls measure what the question names, and does the answer say what they found?"""
