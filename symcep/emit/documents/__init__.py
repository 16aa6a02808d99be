"""A record as a document: LaTeX, a LaTeX fragment, Markdown, or text for a terminal."""
