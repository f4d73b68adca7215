"""Plumbing with nothing of Maskwire in it: files, logs, threads and the terminal."""
