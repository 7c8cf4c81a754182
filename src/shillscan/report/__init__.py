"""Result tables as HTML pages."""
