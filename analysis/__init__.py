"""Answers, checks, summaries, plots and the report, all drawn from a posterior."""
