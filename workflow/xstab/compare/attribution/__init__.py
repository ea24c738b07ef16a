"""Explaining both models alike: exactly where a check allows it, and else by sampling."""
