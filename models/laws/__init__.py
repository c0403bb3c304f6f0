"""Laws: formulas with named parameters, their default priors, and the search for their optimum."""
