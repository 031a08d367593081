"""Gaussian mixtures: densities and EM."""
