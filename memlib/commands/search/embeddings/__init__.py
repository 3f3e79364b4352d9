"""Finding lines by their meaning. A search imports none of this while `embeddings.provider` is off."""
