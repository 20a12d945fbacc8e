"""What a call costs from Python."""
