"""Results as HTML pages and figures."""
