"""Every speed benchmark in turn, each in a process of its own: ``python -m benchmarks``."""

import subprocess
import sys

BENCHMARKS = (
    "samplers",
    "model_library",
    "user_models",
    "evidence",
    "decisions",
    "portfolios",
    "information",
    "repeated_sampling",
    "files",
    "features",
)


def main() -> None:
    """Print each benchmark's table under its command. One that fails does not stop the rest."""
    failed = []
    for name in BENCHMARKS:
        print(f"\n## python -m benchmarks.{name}\n", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"these failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
