"""From the rows of a file to columns of numbers and labels. `reading` is the way in."""
