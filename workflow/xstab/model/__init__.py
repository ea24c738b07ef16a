"""The one `Model` that everything above takes, with its columns, its views and its trees."""
