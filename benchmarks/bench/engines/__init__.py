"""Thalweg and its peers, each in a process of its own that times itself."""
