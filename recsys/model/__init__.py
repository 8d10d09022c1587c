"""The Wide&Deep network, its two optimisers and the training loop that both tasks share."""
