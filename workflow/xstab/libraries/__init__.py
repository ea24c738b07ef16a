"""What each library's models record of their columns, levels and trees, and how they predict."""
