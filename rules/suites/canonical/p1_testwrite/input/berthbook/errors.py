class DataError(ValueError):
    """Something typed in the office cannot be used."""
