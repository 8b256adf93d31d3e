"""The measurements behind chat's answers. Each returns plain data, for a sentence of ours or for a model's tool."""
