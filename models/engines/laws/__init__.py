"""The posterior of a law, by importance sampling or by NUTS."""
