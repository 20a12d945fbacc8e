"""Times gpuc's operators against PyTorch's at the shapes of four models, and checks every result."""

import sys

from ..peers.command import OPTIONS, parser_for, run_package

parser = parser_for("bench.operators", __doc__, "build/bench-operators", *OPTIONS)
parser.add_argument("words", nargs="*", metavar="WORD", help="the cases whose title has one of these (default: all)")
sys.exit(run_package("bench.operators", parser.parse_intermixed_args()))
