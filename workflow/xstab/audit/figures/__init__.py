"""What an audit measures. `table` has a record for each figure, and the rest compute them."""
