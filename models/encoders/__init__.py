"""Encoders turn checked rows into a predictor's inputs."""
