"""The scene check: what it finds, its fixes, its panel and its command."""
