"""Confining programs: one policy, a back end for each system, and a proxy that is the only way out."""
