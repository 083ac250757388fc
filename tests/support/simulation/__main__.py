import sys

from tests.support.simulation.history import simulate

print(simulate(int(sys.argv[1])).story())
