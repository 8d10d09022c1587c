"""Click features that the wide side memorises."""
