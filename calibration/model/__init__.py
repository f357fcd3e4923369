"""The default model: a product of tuning curves, and a Gaussian process for what they miss."""
