"""The one local web server."""
