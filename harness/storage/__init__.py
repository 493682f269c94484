"""The working folder, crash-safe files, versioned formats and content hashes."""
