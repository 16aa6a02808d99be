"""ScalarRecord to text: printers and templates, with no mathematics."""
