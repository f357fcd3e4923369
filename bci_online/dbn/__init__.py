"""The deep belief network, for SSVEP decoding and for state recognition."""
