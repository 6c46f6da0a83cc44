"""From cells as users store them to the numbers that a model sees."""
