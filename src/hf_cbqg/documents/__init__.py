"""Users' files as passages that know their place."""
