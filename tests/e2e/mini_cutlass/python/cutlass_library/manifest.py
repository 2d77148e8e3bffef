class Manifest:
    def __init__(self, filters):
        self.filters, self.operations = filters, {"gemm": {}}

    def filter(self, operation):
        return any(part in operation.procedural_name() for part in self.filters)
