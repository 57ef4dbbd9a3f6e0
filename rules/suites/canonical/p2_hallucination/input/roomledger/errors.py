class LedgerError(Exception):
    """A request that the ledger refuses."""


class Conflict(LedgerError):
    """The room is taken."""


class BadImport(LedgerError):
    def __init__(self, line, cause):
        super().__init__(f"line {line}: {cause}")
        self.line = line
