"""Interventional Shapley values: exact for trees and for sums, and sampled for the rest."""
