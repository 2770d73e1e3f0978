"""From inputs to saved question records, with either method."""
