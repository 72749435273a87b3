"""Networks with known truth, selective reporting, and repeated simulation."""
