"""From scores to lists: shortlists, filters, stars and explanations."""
