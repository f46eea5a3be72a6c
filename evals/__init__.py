"""Scoring, statistics, calibration and benchmarks."""
