"""`python -m benchmarks`."""

from benchmarks.suite.cli import app

if __name__ == "__main__":
    app(prog_name="python -m benchmarks")
