"""Laws: formulas with named parameters, and default priors on the scale of the data."""
