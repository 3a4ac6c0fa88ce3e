"""What a terminal or a web page does to text that is copied from it."""

PASTED = {
    "no-break spaces": lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
    "padded lines": lambda text: text.replace("\n", "   \n"),
    "colours": lambda text: "".join(f"\x1b[1;32m{line}\x1b[0m\n" for line in text.splitlines()),
}
