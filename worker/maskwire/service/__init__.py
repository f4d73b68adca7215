"""Wires a process together: the worker, a replay, probes and the demo."""
