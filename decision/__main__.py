"""Run the command as ``python -m decision``."""

from decision.cli import main

if __name__ == "__main__":
    main(prog_name="bayesdecide")
