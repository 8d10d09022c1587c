"""The deep side: embeddings and dense features. One set to a file."""
