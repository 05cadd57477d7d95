"""The plot in docs/performance.md."""

COLOURS = {
    "runlock verify": "#1f6fb2",
    "the same, on OpenSSL": "#8fb8dc",
    "the floor": "#555555",
    "rhash, on one core": "#b5b5b5",
}
LEFT, PER_FLOOR, ROW = 170, 130, 20


def as_svg(trees):
    """By the name of each tree, the seconds of each program in COLOURS. Bars are in floors."""
    parts, y = [], 10
    for name, times in trees.items():
        parts.append(f'<text x="10" y="{y + 14}" font-weight="bold">{name}</text>')
        for (program, colour), taken in zip(COLOURS.items(), times):
            y += ROW
            floors = taken / times[2]
            width = round(floors * PER_FLOOR)
            parts += [
                f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end">{program}</text>',
                f'<rect x="{LEFT}" y="{y + 2}" width="{width}" height="16" fill="{colour}"/>',
                f'<text x="{LEFT + width + 6}" y="{y + 14}">{taken * 1e3:.0f} ms</text>',
            ]
        y += 2 * ROW - 8
    size = f'width="680" height="{y}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
