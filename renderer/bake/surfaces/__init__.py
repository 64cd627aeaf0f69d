"""Light that is baked onto the surfaces themselves: lightmaps and vertex light."""
