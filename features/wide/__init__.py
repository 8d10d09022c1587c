"""The wide side: crosses of a history with the candidate, counted or learned. One set to a file."""
