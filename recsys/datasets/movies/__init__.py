"""MovieLens-style datasets: their layouts, the named editions and generated ones."""
