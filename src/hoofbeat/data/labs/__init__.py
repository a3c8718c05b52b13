"""What laboratories write: results, units, and the dictionary of analytes."""
