"""`python -m bayescurve`."""

from bayescurve.cli import run

if __name__ == "__main__":
    run()
