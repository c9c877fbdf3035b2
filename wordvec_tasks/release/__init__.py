"""What a release is, where its files lie, and the one reader of them."""
