"""Arrays in, arrays out: filters, entropy, asymmetry, smoothing and response measures."""
