"""Learn from hypergraphs and generate new ones like them."""
