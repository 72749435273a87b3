assert net.simulated and joint.diagnostics.converged
assert agreement is None and conclusions is None
assert orderings is None and reordered is None and gaps is None
assert "simulated" in " ".join(variances.notes).lower()
