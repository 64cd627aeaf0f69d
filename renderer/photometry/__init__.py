"""Units of light, exposure and colour temperature."""
