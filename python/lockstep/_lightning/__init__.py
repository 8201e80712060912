"""The strategies, written once for both of Lightning's package names."""
