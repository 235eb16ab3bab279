"""What any part may need: units, hashes, seeds, parameters, tables and their storage."""
