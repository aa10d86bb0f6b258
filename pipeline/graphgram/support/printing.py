"""Users' text, made safe to print."""


def printable(text: str) -> str:
    """Escape the control codes that an id or a file's name may hold. A terminal would obey them."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
