"""Studies: grids of audits, detector trials, path correlations and costs, declared in a file."""
