from proofbox import recipes


def book(**bodies):
    """Recipes that make one item each, from their ingredient lines."""
    return {
        name: recipes.parse(name, f"title: {name}\nmakes: 1\n{body}")
        for name, body in bodies.items()
    }
