"""Download, read and validate MovieLens, click tables and personal exports."""
