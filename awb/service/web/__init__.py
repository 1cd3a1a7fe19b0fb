"""The service's web page, pictures and JSON API, and the command line's client for them."""
