"""What a cued trial scores."""
