"""From a dataset to a saved, measured run, in this process or in the background."""
