"""Every seed that has failed. A change to memlib or the simulator can give a seed another schedule, so each cause also
has a test of its own in `test_causes.py`.
"""

ONCE_FAILED = (
    *(6, 18, 37, 40, 135, 139, 211, 325, 345, 366, 387, 409, 709, 784, 919, 1087, 1105, 1171, 1339, 1352, 1391, 1419),
    *(1423, 1617, 1657, 1773, 1803, 1857, 1907, 2095, 2289, 2559, 2693, 2836, 3049, 3270, 3332, 3663, 3665, 3675, 3867),
    *(4255, 4265, 4479, 4943, 5019, 5611, 15601, 20869, 44275, 54153, 54813, 68575, 71544, 71900, 77620),
)
