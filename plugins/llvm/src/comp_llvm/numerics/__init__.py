"""Numerical routines, written once for scalars and vectors of any length."""
