"""From a click table to a saved, measured run."""
