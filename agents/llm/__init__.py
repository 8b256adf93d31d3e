"""Everything that speaks to a model: providers, prices, the tool loop, tools and prompts."""
