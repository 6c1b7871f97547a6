"""Analyses of long recordings with a predictor. They do not import torch."""
