"""Usage: python -m tests.interface BUILD [--update]

Compares gpuc's interface with interface.txt, and runs the programs of every release. With --update it writes the
additions into that list instead, unless anything else has changed.
"""

import sys
import tempfile
from pathlib import Path

from python.extension.generate import Headers
from tests.interface import clients, listing, native, package

LIST = Path(__file__).with_name("interface.txt")


def find_entries(build, scratch, faults):
    """Adds to `faults` whatever a later release could not keep, or should not have to."""
    headers = Headers()
    entries = [
        *native.functions(headers, build / "libgpuc.so", faults),
        *native.enumerations(headers, faults),
        *native.structs(headers, scratch, faults),
        *native.macros(),
        *native.command_line(build / "gpuc"),
        *package.entries(),
        *clients.entries(),
    ]
    return sorted(entries, key=lambda entry: (entry.kind, entry.name))


def main(build, updates, scratch):
    faults = []
    found = find_entries(build, scratch, faults)
    breaks, additions = listing.compare(listing.read(LIST.read_text()), found)
    for label, changes in [("added", additions), ("BREAK", breaks), ("FAULT", faults)]:
        for change in changes:
            print(f"  {label} {change}")
    if breaks or faults:
        sys.exit("Programs rely on the interface; see docs/compatibility.md for the ways in which it may change.")
    if updates:
        LIST.write_text(listing.write(found))
    elif additions:
        sys.exit("These only add to the interface. If they are meant to last, run: make update-interface")
    else:
        print(f"  ok    {len(found)} entries are as listed")
        sys.exit(0 if clients.all_pass(build, scratch) else "A program that worked with a release has failed.")


if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--update"]):
    sys.exit(__doc__)
with tempfile.TemporaryDirectory() as folder:
    main(Path(sys.argv[1]), len(sys.argv) > 2, Path(folder))
