"""Other toolkits' models and programs."""
