"""What is counted from other people's ratings, for the feature sets to share."""
