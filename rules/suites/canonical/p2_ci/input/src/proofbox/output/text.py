from proofbox.output.registry import writer


def pounds(pence):
    return f"{pence // 100}.{pence % 100:02d}"


@writer("text")
def as_text(rows):
    lines = [f"{packs} x {name}: {pounds(pence)}" for name, packs, pence in rows]
    lines.append(f"Total: {pounds(sum(pence for _, _, pence in rows))}")
    return "\n".join(lines) + "\n"
