"""The optima of a law: its profile over θ, and the search of that from no starting values."""
