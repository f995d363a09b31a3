"""The live service: a tutor behind HTTP, on a log of answers."""
