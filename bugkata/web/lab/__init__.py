"""A lab: a class works in the browser, and the answers stay on the server."""
