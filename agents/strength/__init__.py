"""How strong a suite is: which branches it covers and which mutants it kills."""
