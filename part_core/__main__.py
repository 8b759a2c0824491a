"""`python -m part_core`, the same as `part-core`."""

from part_core.cli import main

if __name__ == "__main__":
    main()
