import argparse
import importlib

SECTIONS = ["queues", "calls", "idle", "scale", "drop_in", "features", "hosts", "shell"]

parser = argparse.ArgumentParser("tests/bench/run.sh", description="Prints the tables of docs/performance.md.")
parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; all by default")
for section in parser.parse_args().sections or SECTIONS:
    importlib.import_module(f"bench.{section}").main()
