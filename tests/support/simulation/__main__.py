import sys

from tests.support.simulation.history import simulate

print(simulate(int(sys.argv[1]), stack="--stack" in sys.argv).story())
