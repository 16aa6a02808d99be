"""`python -m symcep`."""

from symcep.cli import main

if __name__ == "__main__":
    main()
