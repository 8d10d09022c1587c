"""Click tables: finding, reading, checking and spooling them."""
