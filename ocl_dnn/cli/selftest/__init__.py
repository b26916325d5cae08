"""A seeded sweep of random calls, each with every implementation, against the NumPy twins."""
