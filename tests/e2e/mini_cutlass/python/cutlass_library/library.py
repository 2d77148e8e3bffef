def CalculateSmemUsage(operation):
    return 0
