"""Text to tokens, and tokens to n-grams, in compiled code."""
