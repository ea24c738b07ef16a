"""Decision sets, and the search for them."""
