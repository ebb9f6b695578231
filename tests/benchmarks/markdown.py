"""Prints results as they come, as a Markdown table."""


def print_header(*titles):
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_table(titles, rows):
    print_header(*titles)
    for cells in rows:
        print_row(*cells)
