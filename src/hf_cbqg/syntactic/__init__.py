"""The syntactic method: factoid questions by rules over a parse (Danon and Last, 2017; Heilman, 2011)."""
