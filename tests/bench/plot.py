"""Draws each work's cost under Iolaus as a share of its cost under the faster Hydra, as SVG."""

from xml.sax.saxutils import escape

from launchers import HYDRAS, Work

LABELS, BARS, ROW, TOP = 290, 380, 24, 40


def draw(works: list[Work]) -> str:
    shares = {
        work.name.replace("`", ""): work.costs["Iolaus"] / min(work.costs[hydra] for hydra in HYDRAS)
        for work in works
        if HYDRAS.keys() <= work.costs.keys()
    }
    width, height = LABELS + BARS + 70, TOP + ROW * len(shares) + 10
    scale = BARS / max([1.0, *shares.values()])
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" '
        'font-size="13">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        f'<text x="{LABELS}" y="24" font-weight="bold">Cost under Iolaus</text>',
        f'<text x="{LABELS + scale:.0f}" y="24" text-anchor="end" fill="#555">the faster Hydra = 1</text>',
    ]
    for row, (name, share) in enumerate(sorted(shares.items(), key=lambda item: item[1])):
        y = TOP + row * ROW
        parts += [
            f'<text x="{LABELS - 8}" y="{y + 13}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LABELS}" y="{y}" width="{scale:.0f}" height="17" fill="#e6e6e6"/>',
            f'<rect x="{LABELS}" y="{y}" width="{share * scale:.1f}" height="17" fill="#1f6fb2"/>',
            f'<text x="{LABELS + share * scale + 5:.0f}" y="{y + 13}">{share:.2f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
