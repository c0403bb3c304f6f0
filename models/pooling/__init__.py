"""Curves of several groups that are fitted together: as a population, or with parameters shared."""
