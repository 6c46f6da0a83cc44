"""The commented default settings, and the presets."""
