"""The page that `cbqg review` opens."""
