"""Click features that the deep side generalises from."""
